//go:build unix

// Command withservers runs a command while Kafka, PostgreSQL, Valkey and S3 run on loopback.
// Its environment says where they are.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"github.com/brisk/brisk/internal/testenv/servers"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "withservers:", err)
		os.Exit(1)
	}
}

func run(args []string) (err error) {
	if len(args) == 0 {
		return errors.New("name a command")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Stdin = os.Stdin
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	if !servers.AreFetched() {
		fmt.Fprintln(os.Stderr, "Kafka, PostgreSQL, Valkey and S3 are not installed, "+
			"so the tests that need them are skipped.")
		return command.Run()
	}
	all, err := servers.StartAll()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, all.Close()) }()
	command.Env = slices.Concat(os.Environ(), all.Addresses().Environment(), servers.S3Keys)
	// A command that is interrupted and still succeeds has ended as it should.
	if err := command.Run(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
