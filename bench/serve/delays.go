//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// markers counts the products that have been sold only to see when they get a rank.
var markers int

// marker is a product that has been sold.
type marker struct {
	id     string
	sentAt time.Time
}

// rankDelays sells a new product about ten times a second for some time, and says how long each took from before it was
// sent until a reader without a token saw its rank.
func (s *server) rankDelays(send func([]byte) error, span time.Duration, at time.Time) (string, error) {
	before, err := s.metrics()
	if err != nil {
		return "", err
	}
	sent := make(chan marker, 1<<16)
	var failure error
	go func() {
		defer close(sent)
		// The step is no part of a second, so that the sales fall on every moment between two runs.
		for end := time.Now().Add(span); time.Now().Before(end) && failure == nil; time.Sleep(97 * time.Millisecond) {
			markers++
			next := marker{id: fmt.Sprint("marker", markers), sentAt: time.Now()}
			failure = send(fmt.Appendf(nil, `{"order_id":%q,"product_id":%[1]q,"units":1,"ts":%q}`+"\n", next.id,
				at.Format(time.RFC3339)))
			sent <- next
		}
	}()
	var delays []float64
	for next := range sent {
		if err == nil {
			err = s.awaitRank(next.id)
		}
		delays = append(delays, time.Since(next.sentAt).Seconds())
	}
	after, unread := s.metrics()
	if err := errors.Join(err, failure, unread); err != nil {
		return "", err
	}
	text := fmt.Sprintf("an order has its rank in %.2f s (p99 %.2f, at most %.2f)", quantile(delays, 0.5),
		quantile(delays, 0.99), slices.Max(delays))
	// In a cluster only the leader counts runs.
	if runs := after[publishedRuns] - before[publishedRuns]; runs > 0 {
		text += fmt.Sprintf("; %.0f runs in %.0f s", runs, span.Seconds())
	}
	return text, nil
}

func (s *server) awaitRank(id string) error {
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		request, _ := http.NewRequest(http.MethodGet, "http://"+s.address+"/v1/products/"+id+"/ranks", nil) // it is sound
		if reply, _, err := fetch(request); err != nil || bytes.Contains(reply, []byte(`"rank"`)) {
			return err
		}
	}
	return fmt.Errorf("%s has no rank after five minutes", id)
}
