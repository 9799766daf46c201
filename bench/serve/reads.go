//go:build linux

package main

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// replies is what Brisk has answered, for the peers to answer the same.
type replies map[string]struct {
	Header http.Header
	Body   []byte
}

// serveBare is the least that net/http can do to write the same bytes. A path that it lacks gets the first badge.
func serveBare(path, address string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	var known replies
	if err := gob.NewDecoder(file).Decode(&known); err != nil {
		return err
	}
	streams := &bareStreams{fired: make(chan struct{})}
	return http.ListenAndServe(address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, found := known[r.RequestURI]
		if !found {
			reply = known[""]
			if r.RequestURI == dropPath+"/stream" || r.RequestURI == "/fire" {
				streams.serve(w, r, reply.Body)
				return
			}
		}
		for name, values := range reply.Header {
			w.Header()[name] = values
		}
		_, _ = w.Write(reply.Body)
	}))
}

// startBare runs serveBare in a process of its own.
func (b *bench) startBare(known replies, prefix ...string) (*server, error) {
	s := &server{}
	file := filepath.Join(b.folder, "replies")
	self, err := os.Executable()
	if err = errors.Join(err, writeFile(file, func(out io.Writer) error {
		return gob.NewEncoder(out).Encode(known)
	})); err == nil {
		s.address, err = freeAddress()
	}
	if err == nil {
		s.process, err = b.start(s.address, slices.Concat(prefix, []string{self, "-bare", file, s.address})...)
	}
	return s, err
}

// shopperPaths returns requests as shoppers make them: a badge for a popular product, and for one in five a list that
// holds one.
func (s *shop) shopperPaths(count int) (paths []string) {
	for i := range count {
		product := s.popular()
		if i%5 > 0 {
			paths = append(paths, "/v1/products/"+s.productID(product)+"/rank")
			continue
		}
		category := s.leaves[product]
		for range s.random.IntN(5) {
			category = s.parents[category]
		}
		paths = append(paths, fmt.Sprint("/v1/rankings/C", category))
	}
	return paths
}

// readsBoard gives a badge to a product with one buyer too, so that Brisk writes as many bytes as its peers do.
const readsBoard = "badge: {min_buyers: 1}, " + oneBoard

func (b *bench) reads(s *shop) error {
	fmt.Println("Reads")
	server, err := b.loaded(s, readsBoard)
	if err == nil {
		_, err = server.runNow()
	}
	if err != nil {
		return err
	}
	paths := s.shopperPaths(20_000)
	bare, nginx, err := b.startPeers(server, paths)
	if err != nil {
		return err
	}
	shoppers := `local paths = {"` + strings.Join(paths, `","`) + `"}
		init = function() for i, path in ipairs(paths) do paths[i] = wrk.format("GET", path) end end
		request = function() return paths[math.random(#paths)] end`
	anyBadge := fmt.Sprintf(`math.randomseed(os.time())
		request = function() return string.format("GET /v1/products/P%%0%dd/rank HTTP/1.1\r\nHost: shop\r\n\r\n", math.random(%d)) end`, len(strconv.Itoa(s.products)), s.products)
	// nginx would need five million files, so it is asked for one, with the same work for wrk.
	oneBadge := strings.Replace(anyBadge, "/v1/products/P%0", paths[1]+"?%0", 1)
	names := []string{"net/http", "Brisk", "nginx", "nginx, one badge", "Brisk, any product's badge"}
	rates, err := b.alternate("reads/s", names, func(i int) (float64, error) {
		return b.load([]string{bare, server.address, nginx, nginx, server.address}[i],
			[]string{shoppers, shoppers, shoppers, oneBadge, anyBadge}[i])
	})
	if err != nil {
		return err
	}
	fmt.Printf("  Brisk is %.2f× net/http and %.2f× nginx; where no badge is asked for twice, %.2f× nginx\n",
		rates[1]/rates[0], rates[1]/rates[2], rates[4]/rates[3])
	return b.latencies(s, server, bare, paths, rates[1]/2)
}

func (b *bench) latencies(s *shop, server *server, bare string, paths []string, rate float64) error {
	show := func(name, address string, span time.Duration) error {
		waits, err := readAtRate(address, paths, rate, span)
		if err == nil {
			round := func(wait time.Duration) time.Duration { return wait.Round(100 * time.Microsecond) }
			fmt.Printf("  %-38s p50 %v, p99 %v, at most %v\n", name, round(quantile(waits, 0.5)),
				round(quantile(waits, 0.99)), round(slices.Max(waits)))
		}
		return err
	}
	fmt.Printf("  At %.0f reads/s:\n", rate)
	if err := errors.Join(show("net/http", bare, 20*time.Second),
		show("Brisk, with no run", server.address, 20*time.Second)); err != nil {
		return err
	}
	for _, every := range []string{"10s", "1s"} {
		before, err := server.metrics()
		if err = errors.Join(err, server.configure("every: "+every+", "+readsBoard)); err != nil {
			return err
		}
		stop := s.streamLines(server, s.popular, fixedTime)
		err = show("Brisk, with ingest and runs every "+every, server.address, 40*time.Second)
		_, failure := stop()
		after, unread := server.metrics()
		if err = errors.Join(err, failure, unread); err != nil {
			return err
		}
		fmt.Printf("  %.0f runs were published meanwhile, the last in %.1f s\n", after[publishedRuns]-before[publishedRuns],
			after["brisk_run_duration_seconds"])
	}
	return nil
}

// startPeers returns the addresses of a bare net/http server and of nginx, which answer the paths as Brisk does.
func (b *bench) startPeers(server *server, paths []string) (bare, nginx string, err error) {
	known := replies{}
	root := filepath.Join(b.folder, "static")
	for _, path := range paths {
		request, _ := http.NewRequest(http.MethodGet, "http://"+server.address+path, nil) // the URL is sound
		reply := known[path]
		reply.Body, reply.Header, err = fetch(request)
		if err != nil {
			return "", "", err
		}
		reply.Header.Del("Date")
		known[path] = reply
		if err := errors.Join(os.MkdirAll(filepath.Dir(root+path), 0o755),
			os.WriteFile(root+path, reply.Body, 0o644)); err != nil {
			return "", "", err
		}
	}
	known[""] = known[paths[len(paths)-1]]
	peer, err := b.startBare(known)
	bare = peer.address
	config := filepath.Join(b.folder, "nginx.conf")
	if err == nil {
		nginx, err = freeAddress()
	}
	if err == nil {
		err = os.WriteFile(config, fmt.Appendf(nil, nginxConfig, nginx, root), 0o644)
	}
	if err == nil {
		_, err = b.start(nginx, b.nginx, "-p", b.folder, "-e", "stderr", "-c", config)
	}
	return bare, nginx, err
}

const nginxConfig = `daemon off; pid nginx.pid; worker_processes auto; worker_rlimit_nofile 20000;
events {}
http {
  access_log off; keepalive_requests 100000000; default_type application/json; open_file_cache max=19000 inactive=1h;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {
    listen %s; root %s;
    add_header Cache-Control "public, max-age=10, stale-while-revalidate=60, stale-if-error=86400";
    add_header Access-Control-Allow-Origin *; add_header Vary "Accept-Encoding, Authorization"; add_header X-Content-Type-Options nosniff;
  }
}`

var wrkRate = regexp.MustCompile(`Requests/sec:\s+([\d.]+)`)

// load returns how many reads a second a server answers to wrk.
func (b *bench) load(address, script string) (float64, error) {
	path := filepath.Join(b.folder, "load.lua")
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		return 0, err
	}
	report, err := output(b.wrk, "-t1", "-c64", "-d5s", "-s", path, "http://"+address)
	match := wrkRate.FindSubmatch(report)
	if err != nil || match == nil || strings.Contains(string(report), "Non-2xx") ||
		strings.Contains(string(report), "Socket errors") {
		return 0, errors.Join(err, fmt.Errorf("wrk says: %s", report))
	}
	return strconv.ParseFloat(string(match[1]), 64)
}
