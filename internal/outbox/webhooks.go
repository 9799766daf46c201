package outbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/brisk/brisk/internal/base/clock"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
)

const (
	attemptTimeout = 15 * time.Second
	// maxAtOnce keeps up with the usual rate of holds, and their payments, at a receiver that takes a second.
	usualAtOnce, maxAtOnce = 32, 512
)

// retryWaits start short, since a hold lasts minutes, and come to a day and a half.
var retryWaits = []time.Duration{
	time.Second, 5 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, time.Hour, 5 * time.Hour,
	10 * time.Hour, 20 * time.Hour,
}

func retryWait(attempts int) time.Duration {
	if attempts > len(retryWaits) {
		return 0
	}
	return retryWaits[attempts-1]
}

// CheckSecret returns an error, which does not quote it, for a secret that cannot sign.
func CheckSecret(secret string) error {
	if _, err := standard.NewWebhook(secret); err != nil {
		return errors.New("must be base64, with or without whsec_ before it; make one with: openssl rand -base64 32")
	}
	return nil
}

// Sender posts the queue Webhooks to the shop, as Standard Webhooks.
type Sender struct {
	Relay
	// Clock knows of the jumps behind Now. Without it, Now is taken to be right.
	Clock *clock.Clock

	upkeptAt time.Time
	settings atomic.Pointer[config.Webhooks]
	client   *http.Client
}

// NewSender returns a sender that has yet to be run.
func NewSender(store Store, settings *config.Webhooks, now func() time.Time, logger *slog.Logger) *Sender {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = maxAtOnce, maxAtOnce
	// A redirect would turn the POST into a GET, whose success would pass for a delivery.
	s := &Sender{
		client: &http.Client{
			Transport:     transport,
			Timeout:       attemptTimeout,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	s.Relay = Relay{
		Store: store, Queue: Webhooks, Deliver: s.deliver, AtOnce: usualAtOnce, MaxAtOnce: maxAtOnce,
		Wait: retryWait, Now: now, Logger: logger, whenIdle: s.upkeep,
	}
	s.Reconfigure(settings)
	return s
}

// Reconfigure takes effect for the next attempt.
func (s *Sender) Reconfigure(settings *config.Webhooks) { s.settings.Store(settings) }

// Wants reports whether webhooks of a type are sent.
func (s *Sender) Wants(kind string) bool {
	settings := s.settings.Load()
	return settings.URL != "" && (settings.Types == nil || slices.Contains(settings.Types, kind))
}

// Announce queues a webhook that is about no sale, if it is wanted.
func (s *Sender) Announce(kind string, data any) {
	if !s.Wants(kind) {
		return
	}
	if err := s.Store.PutMessages(context.Background(), Webhook(kind, "", order.TimeOf(s.Now()), data)); err != nil {
		s.Logger.Error("a webhook was not queued", "type", kind, "error", err)
	}
}

// Retry makes a webhook due again, with all its attempts. It returns nil for an unknown id.
func (s *Sender) Retry(ctx context.Context, id string) (*Message, error) {
	found, err := s.Store.Messages(ctx, Filter{Queue: Webhooks, ID: id, Limit: 1})
	if len(found) == 0 {
		return nil, err
	}
	message := found[0]
	message.State, message.Attempts, message.NextAt = Pending, 0, order.TimeOf(s.Now())
	return message, s.Store.PutMessages(ctx, message)
}

func (s *Sender) deliver(ctx context.Context, message *Message) error {
	if !s.Wants(message.Type) {
		return ErrUnwanted
	}
	settings := s.settings.Load()
	now := s.Now()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, settings.URL, bytes.NewReader(message.Body))
	if err != nil {
		return errors.New("webhooks.url is not a URL")
	}
	signatures := make([]string, len(settings.Secrets))
	for i, secret := range settings.Secrets {
		signer, err := standard.NewWebhook(secret)
		if err == nil {
			signatures[i], err = signer.Sign(message.ID, now, message.Body)
		}
		if err != nil {
			return err
		}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Brisk")
	request.Header.Set(standard.HeaderWebhookID, message.ID)
	request.Header.Set(standard.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standard.HeaderWebhookSignature, strings.Join(signatures, " "))
	response, err := s.client.Do(request)
	if failure, is := errors.AsType[*url.Error](err); is {
		return fmt.Errorf("no answer: %w", failure.Err) // the URL may hold a secret
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // only so that the connection is used again
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("answered with status %d", response.StatusCode)
	}
	return nil
}
