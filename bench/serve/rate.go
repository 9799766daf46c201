//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"
)

const readers = 64

// readAtRate makes requests on a fixed schedule, and returns how long after it was due each was answered.
// So a server that stalls is charged for the requests that pile up, too.
func readAtRate(address string, paths []string, rate float64, span time.Duration) ([]time.Duration, error) {
	start, total := time.Now().Add(100*time.Millisecond), int(rate*span.Seconds())
	waits := make([][]time.Duration, readers)
	err := inParallel(readers, readers, func(reader int) error {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		defer connection.Close() //nolint:errcheck // only read
		in, request := bufio.NewReaderSize(connection, 16<<10), []byte(nil)
		waits[reader], err = make([]time.Duration, 0, total/readers+1), connection.SetDeadline(start.Add(2*span))
		for i := reader; i < total && err == nil; i += readers {
			due := start.Add(time.Duration(float64(i) / rate * float64(time.Second)))
			time.Sleep(time.Until(due))
			request = append(append(append(request[:0], "GET "...), paths[i%len(paths)]...), " HTTP/1.1\r\nHost: shop\r\n\r\n"...)
			if _, err = connection.Write(request); err == nil {
				err = skipReply(in)
			}
			waits[reader] = append(waits[reader], time.Since(due))
		}
		return err
	})
	return slices.Concat(waits...), err
}

func skipReply(in *bufio.Reader) error {
	line, err := in.ReadSlice('\n')
	if err == nil && !bytes.HasPrefix(line, []byte("HTTP/1.1 200")) {
		return fmt.Errorf("the server answers %s", line)
	}
	length := 0
	for err == nil && len(line) > len("\r\n") {
		line, err = in.ReadSlice('\n')
		if value, found := bytes.CutPrefix(line, []byte("Content-Length: ")); found {
			length, err = strconv.Atoi(string(bytes.TrimSpace(value)))
		}
	}
	if err == nil {
		_, err = in.Discard(length)
	}
	return err
}
