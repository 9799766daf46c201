//go:build linux

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const crowdConnections = 256

// onCore is put before a server's command, to keep it on the first core. The load then has the second.
var onCore = []string{"taskset", "-c", "0"}

// keepToSecondCore moves this process there, and returns what undoes it.
func keepToSecondCore() (undo func(), _ error) {
	var all, second unix.CPUSet
	second.Set(1)
	move := func(cores *unix.CPUSet) error {
		threads, err := os.ReadDir("/proc/self/task")
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			err = errors.Join(err, unix.SchedSetaffinity(id, cores))
		}
		return err
	}
	err := unix.SchedGetaffinity(0, &all)
	return func() { _ = move(&all) }, errors.Join(err, move(&second))
}

func rawRequest(method, path, token, headers, body string) []byte {
	return fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer %s\r\n%sContent-Type: "+
		"application/json\r\nContent-Length: %d\r\n\r\n%s", method, path, token, headers, len(body), body)
}

// rush sends each request once, without the cost of an HTTP client, and returns their rate and the share of a core that
// the server took.
// Every answer must be a 200. onReply must not keep the body.
func rush(
	address string, pid int, requests [][]byte, onReply func(index int, body []byte),
) (rate, busy float64, _ error) {
	var next atomic.Int64
	var senders sync.WaitGroup
	errs := make([]error, crowdConnections)
	start := time.Now()
	used := processorTime(pid)
	for sender := range min(len(errs), len(requests)) {
		senders.Go(func() {
			connection, err := net.Dial("tcp", address)
			errs[sender] = err
			if err != nil {
				return
			}
			defer connection.Close() //nolint:errcheck // every answer has been read
			_ = connection.SetDeadline(start.Add(5 * time.Minute))
			in := bufio.NewReader(connection)
			for at := int(next.Add(1) - 1); at < len(requests) && err == nil; at = int(next.Add(1) - 1) {
				var body []byte
				_, err = connection.Write(requests[at])
				if err == nil {
					body, err = readReply(in)
				}
				errs[sender] = err
				if err == nil {
					onReply(at, body)
				}
			}
		})
	}
	senders.Wait()
	took := time.Since(start).Seconds()
	for _, err := range errs {
		if err != nil {
			return 0, 0, err
		}
	}
	return float64(len(requests)) / took, (processorTime(pid) - used) / took, nil
}

func readReply(in *bufio.Reader) ([]byte, error) {
	line, err := in.ReadSlice('\n')
	isOK := bytes.HasPrefix(line, []byte("HTTP/1.1 200"))
	length := 0
	for ; err == nil && len(line) > 2; line, err = in.ReadSlice('\n') {
		if value, found := bytes.CutPrefix(line, []byte("Content-Length: ")); found {
			length, _ = strconv.Atoi(string(bytes.TrimSpace(value)))
		}
	}
	if err != nil {
		return nil, err
	}
	body, err := in.Peek(length)
	_, _ = in.Discard(length)
	if !isOK {
		return nil, fmt.Errorf("refused: %s", body)
	}
	return body, err
}

// processorTime returns the seconds that a process has had.
func processorTime(pid int) float64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	var user, system float64
	if fields := strings.Fields(string(text)); len(fields) > 14 {
		_, _ = fmt.Sscan(fields[13]+" "+fields[14], &user, &system)
	}
	return (user + system) / 100
}

// memoryOf returns the bytes of a line of /proc/PID/status, such as VmRSS.
func memoryOf(pid int, name string) float64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(text), name+":")
	var kibibytes float64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024
}
