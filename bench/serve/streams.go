//go:build linux

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

const streamCount = 15_000

// bareStreams is server-sent events as net/http is usually asked to send them. A POST to /fire sends its body to all.
type bareStreams struct {
	fired chan struct{}
	event []byte
}

func (s *bareStreams) serve(w http.ResponseWriter, r *http.Request, first []byte) {
	if r.Method == http.MethodPost {
		s.event, _ = io.ReadAll(r.Body)
		close(s.fired)
		return
	}
	send := func(event []byte) {
		fmt.Fprintf(w, "data: %s\n\n", event)
		w.(http.Flusher).Flush()
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send(first)
	select {
	case <-s.fired:
		send(s.event)
		<-r.Context().Done()
	case <-r.Context().Done():
	}
}

// timeStreams opens the streams, and returns the server's memory for each and the time from the start of sellOut until
// the last has heard of it.
func (s *server) timeStreams(sellOut func() error) (bytesEach float64, took time.Duration, _ error) {
	pid := s.process.Process.Pid
	heard := make(chan error, streamCount)
	before := memoryOf(pid, "VmRSS")
	for range streamCount {
		connection, err := net.Dial("tcp", s.address)
		if err != nil {
			return 0, 0, err
		}
		defer connection.Close() //nolint:errcheck // it was only read
		_ = connection.SetDeadline(time.Now().Add(2 * time.Minute))
		in := bufio.NewReaderSize(connection, 1024)
		await := func(text string) error {
			for {
				if line, err := in.ReadSlice('\n'); err != nil || bytes.Contains(line, []byte(text)) {
					return err
				}
			}
		}
		_, err = io.WriteString(connection, "GET "+dropPath+"/stream HTTP/1.1\r\nHost: shop\r\n\r\n")
		if err == nil {
			err = await("data: ")
		}
		if err != nil {
			return 0, 0, err
		}
		go func() { heard <- await(`"state":"sold_out"`) }()
	}
	time.Sleep(time.Second)
	start := time.Now()
	err := sellOut()
	for i := 0; i < streamCount && err == nil; i++ {
		err = <-heard
	}
	return (memoryOf(pid, "VmRSS") - before) / streamCount, time.Since(start), err
}

func (b *bench) streams(*shop) error {
	fmt.Printf("Sold out, to %d streams\n", streamCount)
	undo, err := keepToSecondCore()
	defer undo()
	if err != nil {
		return err
	}
	var status []byte
	var sizes [2][]float64
	times, err := b.alternate("ms", []string{"Brisk", "net/http"}, func(i int) (float64, error) {
		defer b.stopAll()
		var s *server
		var sellOut func() error
		if i == 0 {
			s, sellOut, status, err = b.lastUnitHeld(fmt.Sprint("streams-", len(sizes[0])))
		} else if s, err = b.serveBareOnCore(status); err == nil {
			sellOut = func() error {
				_, err := s.call(http.MethodPost, "/fire", "", bytes.ReplaceAll(status, []byte("all_held"), []byte("sold_out")))
				return err
			}
		}
		if err != nil {
			return 0, err
		}
		size, took, err := s.timeStreams(sellOut)
		sizes[i] = append(sizes[i], size)
		return 1000 * took.Seconds(), err
	})
	if err == nil {
		own := quantile(sizes[0], 0.5)
		bare := quantile(sizes[1], 0.5)
		fmt.Printf("  Brisk takes %.2f× the time of net/http, and %.1f kB a stream beside %.1f kB: %.2f×\n",
			times[0]/times[1], own/1e3, bare/1e3, own/bare)
	}
	return err
}

// lastUnitHeld starts a sale that one payment sells out.
func (b *bench) lastUnitHeld(data string) (s *server, pay func() error, status []byte, err error) {
	s, err = b.serveSales(data)
	if err != nil {
		return nil, nil, nil, err
	}
	var entries, payments [][]byte
	if err = s.putDrop(1, time.Now()); err == nil {
		entries, _, _, err = s.admitCrowd(1)
	}
	send := func(requests [][]byte) error {
		_, _, err := s.rush(requests, func(int, []byte) {})
		return err
	}
	if err == nil {
		err = errors.Join(send(entries), s.awaitState("all_held"))
	}
	if err == nil {
		payments, err = s.payments()
	}
	if err == nil {
		status, err = s.call(http.MethodGet, dropPath, "", nil)
	}
	return s, func() error { return send(payments) }, status, err
}
