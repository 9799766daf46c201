package listener

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"reflect"
	"testing"
)

const browserRequest = "GET /v1/rankings/all?limit=5 HTTP/1.1\r\nHost: shop.example\r\nConnection: keep-alive\r\n" +
	"User-Agent: Mozilla/5.0 (X11; Linux x86_64)\r\nAccept: */*\r\nOrigin: https://shop.example\r\n" +
	"sec-ch-ua-platform: \"Linux\"\r\nAccept-Encoding: gzip, br\r\nAccept-Language: de,en;q=0.9\r\n\r\n"

var parserCases = map[string]outcome{
	browserRequest: parsed,
	"GET /a/b-c_d.e HTTP/1.1\r\nhost:x\r\nA: 1\r\na:\t2 \r\nB:\r\n\r\nGET":            parsed,
	"GET /a%2Fb/%C3%A9 HTTP/1.1\r\nHost: x\r\n\r\n":                                   parsed,
	"POST /a HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\n{}more":                  parsed,
	"POST /a HTTP/1.1\r\nHost: x\r\nContent-Length: 3\r\n\r\n{}":                      incomplete,
	"GET /a HTTP/1.1\r\nHost: x\r\n\r":                                                incomplete,
	"GET /a HTTP/1.1\nHost: x\n\n":                                                    notSimple,
	"GET /a HTTP/1.0\r\nHost: x\r\n\r\n":                                              notSimple,
	"GET /a HTTP/1.1\r\n\r\n":                                                         notSimple,
	"GET /a b HTTP/1.1\r\nHost: x\r\n\r\n":                                            notSimple,
	"GET /%zz HTTP/1.1\r\nHost: x\r\n\r\n":                                            notSimple,
	"GET http://y/a HTTP/1.1\r\nHost: x\r\n\r\n":                                      notSimple,
	"\r\nGET /a HTTP/1.1\r\nHost: x\r\n\r\n":                                          notSimple,
	"HEAD /a HTTP/1.1\r\nHost: x\r\n\r\n":                                             notSimple,
	"GET /a HTTP/1.1\r\nHost: x\r\nHost: y\r\n\r\n":                                   notSimple,
	"GET /a HTTP/1.1\r\nHost: x\r\nA: 1\r\n folded\r\n\r\n":                           notSimple,
	"GET /a HTTP/1.1\r\nHost: x\r\nA: 1\nContent-Length: 5\r\n\r\n":                   notSimple,
	"GET /a HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n":                         notSimple,
	"POST /a HTTP/1.1\r\nHost: x\r\nContent-Length : 2\r\n\r\n{}":                     notSimple,
	"POST /a HTTP/1.1\r\nHost: x\r\nContent-Length: +2\r\n\r\n{}":                     notSimple,
	"POST /a HTTP/1.1\r\nHost: x\r\ntransfer-encoding: chunked\r\n\r\n0\r\n\r\n":      notSimple,
	"POST /a HTTP/1.1\r\nHost: x\r\nContent-Length: 0\r\nContent-Length: 2\r\n\r\n{}": notSimple,
}

func TestOnlyARequestWithoutDoubtIsSimple(t *testing.T) {
	var simple simpleRequest
	for text, want := range parserCases {
		if _, got := simple.parse([]byte(text), &http.Request{}); got != want {
			t.Errorf("%q has the outcome %d, want %d", text, got, want)
		}
	}
}

func FuzzASimpleRequestIsWhatNetHTTPReads(f *testing.F) {
	for text := range parserCases {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var simple simpleRequest
		// Nothing of the request before may be left.
		simple.parse([]byte(browserRequest), &http.Request{})
		size, found := simple.parse(data, &http.Request{})
		if found != parsed {
			return
		}
		rest := bufio.NewReader(bytes.NewReader(data))
		want, err := http.ReadRequest(rest)
		if err != nil {
			t.Fatalf("net/http refuses it: %v", err)
		}
		view := func(r *http.Request) []any {
			body, err := io.ReadAll(r.Body)
			return []any{r.Method, r.RequestURI, *r.URL, r.Host, r.Header, r.ContentLength, r.Close, string(body), err}
		}
		if got, want := view(&simple.request), view(want); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %#v, want %#v", got, want)
		}
		if left, _ := io.ReadAll(rest); len(left) != len(data)-size {
			t.Fatalf("the request ends %d bytes before the end, and for net/http %d", len(data)-size, len(left))
		}
	})
}

func BenchmarkReadingARequest(b *testing.B) {
	data := []byte(browserRequest)
	b.Run("simple", func(b *testing.B) {
		var simple simpleRequest
		template := &http.Request{}
		for b.Loop() {
			simple.parse(data, template)
		}
	})
	b.Run("http.ReadRequest", func(b *testing.B) {
		source := bytes.NewReader(nil)
		buffered := bufio.NewReader(source)
		for b.Loop() {
			source.Reset(data)
			if _, err := http.ReadRequest(buffered); err != nil {
				b.Fatal(err)
			}
		}
	})
}
