//go:build unix

// Package servers starts real Kafka, PostgreSQL, Valkey and S3 servers on loopback, for tests and benchmarks.
// fetch.sh installs them.
package servers

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/brisk/brisk/internal/testenv"
)

func installed(path ...string) string {
	folder := filepath.Join(testenv.Root(), ".cache", "servers")
	target, _ := os.Readlink(folder) // it is a link only for root
	return filepath.Join(append([]string{cmp.Or(target, folder)}, path...)...)
}

// AreFetched reports whether fetch.sh has installed them.
func AreFetched() bool {
	_, err := os.Stat(installed("fetched"))
	return err == nil
}

// Program returns the path of one that fetch.sh installs, or else its name.
func Program(name string) string {
	if _, err := os.Stat(installed("bin", name)); err != nil {
		return name
	}
	return installed("bin", name)
}

// Server is one process, which can be started again on the same data and port.
type Server struct {
	// Address is host:port, and URL what Brisk takes.
	Address, URL string
	folder       string
	newCommand   func() *exec.Cmd
	isReady      func() bool
	command      *exec.Cmd
	ended        chan struct{}
}

// freePort returns one below those that the system hands out, so that no connection takes it while its server restarts.
func freePort() string {
	for {
		port := strconv.Itoa(10_000 + rand.IntN(20_000))
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil && listener.Close() == nil {
			if _, wasGiven := givenPorts.LoadOrStore(port, true); !wasGiven {
				return port
			}
		}
	}
}

var givenPorts sync.Map

func newServer(name string) (*Server, error) {
	folder, err := os.MkdirTemp("", "brisk-"+name+"-")
	return &Server{Address: "127.0.0.1:" + freePort(), folder: folder}, err
}

func (s *Server) port() string {
	_, port, _ := net.SplitHostPort(s.Address)
	return port
}

func (s *Server) file(name string) string { return filepath.Join(s.folder, name) }

func (s *Server) write(name, text string) error {
	return os.WriteFile(s.file(name), []byte(text), 0o600)
}

func run(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", command.Path, err, output)
	}
	return nil
}

// Start returns once the server takes requests.
func (s *Server) Start() error {
	log, err := os.Create(s.file("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	command := s.newCommand()
	ended := make(chan struct{})
	command.Dir = s.folder
	command.Stdout = log
	command.Stderr = log
	if err := command.Start(); err != nil {
		return err
	}
	s.command = command
	s.ended = ended
	go func() { _ = command.Wait(); close(ended) }()
	for deadline := time.After(2 * time.Minute); !s.isReady(); {
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-deadline:
		case <-ended:
		}
		text, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%s does not start: %s", command.Path, text[max(len(text)-3000, 0):])
	}
	return nil
}

// Signal sends one, such as SIGSTOP.
func (s *Server) Signal(signal syscall.Signal) { _ = s.command.Process.Signal(signal) } // it may have ended

// Kill ends the server as a crash would.
func (s *Server) Kill() {
	if s.command == nil {
		return
	}
	// PostgreSQL then takes its children and its shared memory with it.
	s.Signal(syscall.SIGCONT)
	if filepath.Base(s.command.Path) == "postgres" {
		s.Signal(syscall.SIGQUIT)
	} else {
		s.Signal(syscall.SIGKILL)
	}
	<-s.ended
}

// Close also deletes the data. It takes nil.
func (s *Server) Close() error {
	if s == nil {
		return nil
	}
	s.Kill()
	return os.RemoveAll(s.folder)
}

func (s *Server) started(err error) (*Server, error) {
	if err == nil {
		err = s.Start()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}
