//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/golang-jwt/jwt/v5"
)

const (
	dropPath      = "/v1/sales/drop"
	dropUnits     = 1000
	dropSlices    = 5
	shopSecret    = "the-shops-secret-for-the-benchmark"
	checkoutToken = "for-the-benchmarks-checkout"
	salesConfig   = "trusted_proxies: 127.0.0.1\nshop: {secret: " + shopSecret + "}\n" +
		"tokens: {checkout: " + checkoutToken + "}\n"
)

// serveSales starts Brisk on one core.
func (b *bench) serveSales(data string) (*server, error) {
	return b.serveWith(data, salesConfig, onCore...)
}

// serveBareOnCore starts the peer, which answers any request with the given JSON.
func (b *bench) serveBareOnCore(body []byte) (*server, error) {
	return b.startBare(replies{"": {Header: http.Header{"Content-Type": {"application/json"}}, Body: body}}, onCore...)
}

// putDrop leaves all but the challenge, and any further rules, at its default.
func (s *server) putDrop(units int, opens time.Time, rules ...string) error {
	_, err := s.call(http.MethodPut, dropPath+"?replace=true", "application/json", fmt.Appendf(nil,
		`{"items": [{"sku": "us-9", "stock": %d, "price": "180.00"}], "registration_opens_at": "2020-01-01T00:00:00Z", "opens_at": %q, "challenge": "none"%s}`, units, opens.Format(time.RFC3339), strings.Join(rules, "")))
	return err
}

func (s *server) rush(requests [][]byte, onReply func(int, []byte)) (rate, busy float64, _ error) {
	return rush(s.address, s.process.Process.Pid, requests, onReply)
}

func field(body []byte, name string) string {
	_, rest, _ := bytes.Cut(body, []byte(`"`+name+`":"`))
	value, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(value)
}

// shopperOf gives each shopper an account, an address and a device of their own. body asks for a pass.
func shopperOf(i int) (token, address, body string, err error) {
	token, err = jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
		"sub":                fmt.Sprintf("customer-%09d", i),
		"aud":                "brisk",
		"account_created_at": 1_600_000_000,
		"exp":                time.Now().Add(time.Hour).Unix(),
	}).SignedString([]byte(shopSecret))
	return token, fmt.Sprintf("10.%d.%d.%d", i>>16, i>>8&255,
			i&255), fmt.Sprintf(`{"device":"%064x","signals":{"input":"touch","automatic":true,"fingerprint":"%064x"}}`, i,
			i/10), err
}

func entryOf(i int) string { return fmt.Sprintf(`{"device":"%064x","sku":"us-9"}`, i) }

// admitCrowd gets a pass for each shopper, and returns their further requests.
func (s *server) admitCrowd(shoppers int) (entries, places [][]byte, rate float64, err error) {
	requests := make([][]byte, shoppers)
	entries = make([][]byte, shoppers)
	places = make([][]byte, shoppers)
	for i := range requests {
		token, address, body, err := shopperOf(i)
		if err != nil {
			return nil, nil, 0, err
		}
		requests[i] = rawRequest(http.MethodPost, dropPath+"/passes", token, "X-Forwarded-For: "+address+"\r\n", body)
	}
	passes := make([]string, shoppers)
	rate, _, err = s.rush(requests, func(i int, body []byte) { passes[i] = field(body, "pass") })
	for i, pass := range passes {
		entries[i] = rawRequest(http.MethodPost, dropPath+"/entries", pass, "", entryOf(i))
		places[i] = rawRequest(http.MethodGet, dropPath+"/me", pass, "", "")
	}
	return entries, places, rate, err
}

func (s *server) awaitState(state string) error {
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if status, err := s.call(http.MethodGet, dropPath, "", nil); err != nil || field(status, "state") == state {
			return err
		}
	}
	return fmt.Errorf("the sale is not %s after five minutes", state)
}

func (b *bench) drop(*shop) error {
	fmt.Printf("A drop of %d units to %d shoppers\n", dropUnits, b.shoppers)
	locking, err := b.rowLockRate()
	if err != nil {
		return err
	}
	undo, err := keepToSecondCore()
	defer undo()
	if err != nil {
		return err
	}
	s, err := b.serveSales("drop")
	if err == nil {
		err = s.putDrop(dropUnits, time.Now().Add(time.Hour))
	}
	if err != nil {
		return err
	}
	entries, places, passRate, err := s.admitCrowd(b.shoppers)
	if err != nil {
		return err
	}
	// The opening cannot move once someone has entered, so it allows for the entries and for the peer's turns.
	opens := time.Now().Add(time.Duration(2*float64(b.shoppers)/passRate+5) * time.Second).Truncate(time.Second)
	if err := s.putDrop(dropUnits, opens); err != nil {
		return err
	}
	entryRate, bareRate, err := b.enterBesideBare(s, entries)
	if err != nil {
		return err
	}
	if time.Now().After(opens) {
		return errors.New("the entries have taken until after the opening")
	}
	fmt.Printf("  Entries are %.2f× net/http, and %.1f× to %.1f× PostgreSQL. Passes: %.0f/s, %.2f× net/http\n",
		entryRate/bareRate, entryRate/slices.Max(locking), entryRate/slices.Min(locking), passRate, passRate/bareRate)
	return b.sell(s, places, opens, bareRate)
}

// enterBesideBare sends the entries in slices, each also to the peer, and returns the rates over all of them.
func (b *bench) enterBesideBare(s *server, entries [][]byte) (entryRate, bareRate float64, _ error) {
	var reply []byte
	if _, _, err := s.rush(entries[:1], func(_ int, body []byte) { reply = slices.Clone(body) }); err != nil {
		return 0, 0, err
	}
	bare, err := b.serveBareOnCore(reply)
	if err != nil {
		return 0, 0, err
	}
	var seconds, busySeconds [2]float64
	for slice := range slices.Chunk(entries[1:], len(entries)/dropSlices) {
		for i, to := range []*server{bare, s} {
			rate, busy, err := to.rush(slice, func(int, []byte) {})
			if err != nil {
				return 0, 0, err
			}
			seconds[i] += float64(len(slice)) / rate
			busySeconds[i] += busy * float64(len(slice)) / rate
		}
	}
	count := float64(len(entries) - 1)
	for i, name := range []string{"net/http", "Brisk, durable entries"} {
		fmt.Printf("  %-38s %9.0f requests/s, with its core %.0f%% busy: %.1f µs each\n", name, count/seconds[i],
			100*busySeconds[i]/seconds[i], 1e6*busySeconds[i]/count)
	}
	return count / seconds[1], count / seconds[0], nil
}

// sell has everybody ask for their place from the opening on, while the holds are given, and then pays for them.
func (b *bench) sell(s *server, places [][]byte, opens time.Time, bareRate float64) error {
	time.Sleep(time.Until(opens))
	var allHeld time.Duration
	held := make(chan error, 1)
	go func() {
		err := s.awaitState("all_held")
		allHeld = time.Since(opens)
		held <- err
	}()
	rate, _, err := s.rush(places, func(int, []byte) {})
	if err = errors.Join(err, <-held); err != nil {
		return err
	}
	fmt.Printf("  All are held %.1f s after the opening. Places: %.0f/s, %.2f× net/http\n", allHeld.Seconds(), rate,
		rate/bareRate)
	rate, err = s.payAndAudit(len(places))
	if err != nil {
		return err
	}
	if _, err := output(b.brisk, "sale", "verify", "http://"+s.address+dropPath); err != nil {
		return err
	}
	fmt.Printf("  Payments: %.0f/s. The audit and the draw are sound. Memory at most: %.0f MB\n", rate,
		memoryOf(s.process.Process.Pid, "VmHWM")/1e6)
	return b.restartDrop(places[0])
}

// payAndAudit pays for every hold, and returns the rate of that.
func (s *server) payAndAudit(shoppers int) (rate float64, _ error) {
	payments, err := s.payments()
	if err == nil {
		rate, _, err = s.rush(payments, func(int, []byte) {})
	}
	if err != nil {
		return 0, err
	}
	return rate, s.checkSoldOut(shoppers)
}

// checkSoldOut fails unless the audit shows every shopper entered and every unit sold.
func (s *server) checkSoldOut(shoppers int) error {
	text, err := s.call(http.MethodGet, dropPath+"/audit", "", nil)
	if err != nil {
		return err
	}
	type item struct{ Available, Held, Sold int }
	var audit struct {
		Items                       []item
		Passes, Entries, Divergence int
	}
	if err := json.Unmarshal(text, &audit); err != nil {
		return err
	}
	isSoldOut := slices.Equal(audit.Items, []item{{Sold: dropUnits}})
	if !isSoldOut || audit.Passes != shoppers || audit.Entries != shoppers || audit.Divergence != 0 {
		return fmt.Errorf("the audit says: %s", text)
	}
	return nil
}

func (b *bench) restartDrop(place []byte) error {
	b.stopAll()
	start := time.Now()
	s, err := b.serveSales("drop")
	if err == nil {
		_, _, err = s.rush([][]byte{place}, func(int, []byte) {})
	}
	if err != nil {
		return err
	}
	took := time.Since(start)
	info, err := os.Stat(filepath.Join(s.data, "sales.db"))
	if err == nil {
		fmt.Printf("  After a restart a place is answered in %.1f s. On disk: %.0f MB\n", took.Seconds(),
			float64(info.Size())/1e6)
	}
	return err
}

// payments returns a request to pay for each open hold, as a shop's back end sends it.
func (s *server) payments() (requests [][]byte, _ error) {
	var page struct{ Holds []struct{ ID string } }
	text, err := s.call(http.MethodGet, dropPath+"/holds?state=held", "", nil)
	if err == nil {
		err = json.Unmarshal(text, &page)
	}
	for _, hold := range page.Holds {
		body := `{"payment_id":"for-` + hold.ID + `"}`
		requests = append(requests, rawRequest(http.MethodPost, "/v1/holds/"+hold.ID+"/confirm", checkoutToken, "", body))
	}
	return requests, err
}
