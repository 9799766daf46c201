//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

const readers = 64

// reader is one connection, with at most one request under way.
type reader struct {
	socket, request int
	reply           []byte
}

// pacer makes requests on a fixed schedule. It is one thread without timers, so as to leave the machine to the server.
type pacer struct {
	poller  int
	readers [readers]reader
	idle    []*reader
}

// readAtRate returns, for each request, how long after it was due it was answered.
// So a server that stalls is charged for the requests that pile up, too.
func readAtRate(address string, paths []string, rate float64, span time.Duration) (waits []time.Duration, err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var p pacer
	defer p.close()
	if err := p.connect(address); err != nil {
		return nil, err
	}
	requests := make([][]byte, len(paths))
	for i, path := range paths {
		requests[i] = []byte("GET " + path + " HTTP/1.1\r\nHost: shop\r\n\r\n")
	}
	waits = make([]time.Duration, int(rate*span.Seconds()))
	start := time.Now()
	events := make([]unix.EpollEvent, readers)
	dueAfter := func(request int) time.Duration { return time.Duration(float64(request) / rate * float64(time.Second)) }
	for sent, answered := 0, 0; answered < len(waits); {
		for now := time.Since(start); sent < len(waits) && len(p.idle) > 0 && dueAfter(sent) <= now; sent++ {
			// The connections take turns, since the server closes one that stays silent.
			r := p.idle[0]
			p.idle = p.idle[1:]
			r.request = sent
			if _, err := unix.Write(r.socket, requests[sent%len(requests)]); err != nil {
				return nil, err
			}
		}
		// Requests go out, and replies are read, in rounds about half a millisecond apart. That wait is counted.
		if len(p.idle) > 0 {
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 400_000}, nil)
		}
		ready, _ := unix.EpollWait(p.poller, events, 1) // it fails only when a signal comes
		if time.Since(start) > 2*span {
			return nil, errors.New("the server cannot keep up")
		}
		for _, event := range events[:max(ready, 0)] {
			r := &p.readers[event.Fd]
			if isWhole, err := r.receive(); err != nil {
				return nil, err
			} else if isWhole {
				waits[r.request] = time.Since(start) - dueAfter(r.request)
				p.idle = append(p.idle, r)
				answered++
			}
		}
	}
	return waits, nil
}

func (p *pacer) connect(address string) error {
	target, err := net.ResolveTCPAddr("tcp4", address)
	if err == nil {
		p.poller, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	}
	for i := 0; i < readers && err == nil; i++ {
		r := &p.readers[i]
		r.socket, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return err
		}
		r.reply = make([]byte, 0, 64<<10)
		p.idle = append(p.idle, r)
		err = errors.Join(unix.Connect(r.socket, &unix.SockaddrInet4{Port: target.Port, Addr: [4]byte(target.IP.To4())}),
			unix.EpollCtl(p.poller, unix.EPOLL_CTL_ADD, r.socket, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(i)}))
	}
	return err
}

func (p *pacer) close() {
	for _, r := range &p.readers {
		if r.socket > 0 {
			_ = unix.Close(r.socket)
		}
	}
	if p.poller > 0 {
		_ = unix.Close(p.poller)
	}
}

func (r *reader) receive() (isWhole bool, _ error) {
	n, err := unix.Read(r.socket, r.reply[len(r.reply):cap(r.reply)])
	if n <= 0 {
		return false, errors.Join(errors.New("the server has hung up"), err)
	}
	r.reply = r.reply[:len(r.reply)+n]
	head, body, hasHead := bytes.Cut(r.reply, []byte("\r\n\r\n"))
	if !hasHead {
		return false, nil
	}
	_, rest, _ := bytes.Cut(head, []byte("Content-Length: "))
	digits, _, _ := bytes.Cut(rest, []byte("\r"))
	length, err := strconv.Atoi(string(digits))
	if err != nil || !bytes.HasPrefix(head, []byte("HTTP/1.1 200")) {
		return false, fmt.Errorf("the server answers %s", head)
	}
	if len(body) == length {
		r.reply = r.reply[:0]
	}
	return len(body) == length, nil
}
