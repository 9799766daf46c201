package beacon

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	json "github.com/go-json-experiment/json/v1"
)

// fetchTimeout bounds one try of all relays.
const fetchTimeout = 5 * time.Second

// client asks only the hosts that the config names.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Fetch asks all relays at once for a round, and returns the first signature that verifies, or nil. faults says what
// was wrong with the relays that had answered or failed by then.
func (c Chain) Fetch(ctx context.Context, relays []string, round uint64) (signature []byte, faults error) {
	if len(relays) == 0 {
		return nil, errors.New("drand.relays is empty")
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	type answer struct {
		signature []byte
		err       error
	}
	answers := make(chan answer, len(relays))
	for _, relay := range relays {
		go func() {
			signature, err := c.fetchFrom(ctx, relay, round)
			answers <- answer{signature, err}
		}()
	}
	for range relays {
		next := <-answers
		if next.err == nil {
			return next.signature, faults
		}
		faults = errors.Join(faults, next.err)
	}
	return nil, faults
}

// fetchFrom names only the relay's host in an error, since the rest of its URL may hold a secret.
func (c Chain) fetchFrom(ctx context.Context, relay string, round uint64) ([]byte, error) {
	address, err := url.Parse(relay)
	if err != nil {
		return nil, errors.New("a relay's address is not a URL")
	}
	signature, err := download(ctx, address.JoinPath(c.Hash, "public", strconv.FormatUint(round, 10)))
	if err == nil {
		err = c.Verify(round, signature)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address.Host, err)
	}
	return signature, nil
}

func download(ctx context.Context, address *url.URL) (signature []byte, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // the wrapper has the URL
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answers with status %d", response.StatusCode)
	}
	var reply struct {
		Signature string `json:"signature"`
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxDocumentBytes)).Decode(&reply); err != nil {
		return nil, errors.New("its answer is not a round")
	}
	return hex.DecodeString(reply.Signature)
}
