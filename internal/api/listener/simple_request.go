package listener

import (
	"bytes"
	"io"
	"net/http"
	"net/textproto"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// maxSimpleHeaders is well above what a browser sends through a CDN.
const maxSimpleHeaders = 64

// simpleRequest is a GET or a POST of HTTP/1.1 that leaves no doubt where it ends, and needs no special answer.
//
// Its parser takes only such requests, and refuses none: whatever else comes is for net/http to judge.
// FuzzASimpleRequestIsWhatNetHTTPReads holds the two equal. The next request of a connection reuses the memory.
type simpleRequest struct {
	request http.Request
	url     url.URL
	header  http.Header
	values  [maxSimpleHeaders]string
	body    simpleBody
}

type simpleBody struct{ bytes.Reader }

func (*simpleBody) Close() error { return nil }

// outcome is what the parser makes of the bytes that have come.
type outcome uint8

const (
	parsed outcome = iota
	incomplete
	notSimple
)

// parse fills in a copy of a template from the start of some bytes, and returns how many of them the request has.
// Its body lies in those bytes.
func (s *simpleRequest) parse(data []byte, template *http.Request) (size int, _ outcome) {
	end := bytes.Index(data, []byte("\r\n\r\n"))
	if end < 0 {
		// Lines that end without a carriage return are not simple, and no more of them may come.
		if bytes.Count(data, []byte("\n")) > bytes.Count(data, []byte("\r\n")) {
			return 0, notSimple
		}
		return 0, incomplete
	}
	s.request = *template
	line, headers, _ := strings.Cut(string(data[:end+2]), "\r\n")
	if !s.parseLine(line) || !s.parseHeaders(headers) {
		return 0, notSimple
	}
	start := end + 4
	size = start + int(s.request.ContentLength)
	if size > len(data) {
		return size, incomplete
	}
	s.request.Body = http.NoBody
	if size > start {
		s.body.Reset(data[start:size])
		s.request.Body = io.ReadCloser(&s.body)
	}
	return size, parsed
}

func (s *simpleRequest) parseLine(line string) bool {
	r := &s.request
	var rest string
	r.Method, rest, _ = strings.Cut(line, " ")
	r.RequestURI, r.Proto, _ = strings.Cut(rest, " ")
	r.ProtoMajor = 1
	r.ProtoMinor = 1
	isKnownMethod := r.Method == http.MethodGet || r.Method == http.MethodPost
	if !isKnownMethod || r.Proto != "HTTP/1.1" || !strings.HasPrefix(r.RequestURI, "/") {
		return false
	}
	if isPlainPath(r.RequestURI) {
		s.url = url.URL{Path: r.RequestURI}
		r.URL = &s.url
		return true
	}
	var err error
	r.URL, err = url.ParseRequestURI(r.RequestURI)
	return err == nil
}

// isPlainPath reports whether a target has no query, and nothing that is or would be escaped.
func isPlainPath(target string) bool {
	for _, c := range []byte(target) {
		isLetter := 'a' <= c|0x20 && c|0x20 <= 'z'
		// The characters from - to 9 are the dot, the slash and the digits.
		if !isLetter && (c < '-' || c > '9') && c != '_' {
			return false
		}
	}
	return true
}

// parseHeaders takes lines that each end with a line break.
func (s *simpleRequest) parseHeaders(lines string) bool {
	if s.header == nil {
		s.header = http.Header{}
	}
	clear(s.header)
	r := &s.request
	r.Header = s.header
	for i := 0; lines != ""; i++ {
		var line string
		line, lines, _ = strings.Cut(lines, "\r\n")
		name, value, hasColon := strings.Cut(line, ":")
		if i == maxSimpleHeaders || !hasColon || !httpguts.ValidHeaderFieldName(name) ||
			!httpguts.ValidHeaderFieldValue(value) {
			return false
		}
		s.values[i] = textproto.TrimString(value)
		if !s.addHeader(textproto.CanonicalMIMEHeaderKey(name), s.values[i:i+1:i+1]) {
			return false
		}
	}
	return r.Host != ""
}

func (s *simpleRequest) addHeader(name string, values []string) bool {
	r := &s.request
	value := values[0]
	switch name {
	case "Host":
		isFirst := r.Host == ""
		r.Host = value
		return isFirst && value != "" && httpguts.ValidHostHeader(value)
	case "Content-Length":
		length, err := strconv.ParseUint(value, 10, 16)
		if err != nil || s.header[name] != nil {
			return false
		}
		r.ContentLength = int64(length)
	case "Connection":
		if !strings.EqualFold(value, "keep-alive") {
			return false
		}
	case "Transfer-Encoding", "Trailer", "Expect", "Upgrade", "Pragma":
		return false
	}
	if earlier := s.header[name]; earlier != nil {
		values = append(earlier, value) //nolint:gocritic // it replaces them
	}
	s.header[name] = values
	return true
}
