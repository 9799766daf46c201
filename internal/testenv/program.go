package testenv

import (
	"context"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// startAttempts is for a program that cannot say which ports it has been given. It is given unused ones, and is started
// again if another program has taken one meanwhile.
const startAttempts = 5

// installed returns the newest program that matches a pattern under .cache.
func installed(t testing.TB, name, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(Root(), ".cache", pattern)) // the patterns are sound
	if len(paths) == 0 {
		lacks(t, name, "this test needs "+name+", which make test installs")
	}
	return slices.Max(paths)
}

// startListening starts a command of the test's context. It reports whether that has come to listen on all addresses.
func startListening(t testing.TB, command *exec.Cmd, addresses ...string) bool {
	t.Helper()
	Must(t, command.Start())
	running, markEnded := context.WithCancel(context.Background())
	go func() {
		_ = command.Wait() // it is killed when the test ends
		markEnded()
	}()
	t.Cleanup(func() { <-running.Done() })
	for _, address := range addresses {
		Eventually(t, command.Path+" has started", func() bool { return running.Err() != nil || listens(address) })
	}
	return running.Err() == nil
}

func unusedAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	Must(t, listener.Close())
	return listener.Addr().String()
}

func listens(address string) bool {
	connection, err := net.Dial("tcp", address)
	return err == nil && connection.Close() == nil
}
