// Package notify sends a sale's mail from the outbox.
//
// The outbox has only ids. The address is looked up and the words are chosen when a mail is sent, so a mail that is
// no longer true, or whose address has been deleted, is dropped. Winners' mail, sign-in links and bulk mail each have
// a queue and connections of their own.
package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/base/throttle"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/mail"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/rule"
)

const sweepEvery = time.Second

// Service sends mail while Run runs, which it may on one server at a time.
type Service struct {
	Sales  *live.Sales
	Outbox outbox.Store
	// Transport takes the place of the SMTP server, unless it is nil.
	Transport mail.Transport

	pool mail.Pool
	// bulkPace keeps bulk mail to its rate.
	bulkPace   rate.Limiter
	failureLog throttle.Throttle
	// Sent and Failures count the attempts of this process.
	Sent, Failures atomic.Int64
}

// CheckSetting refuses unless the server can send a sale's mail.
func CheckSetting(settings *config.Mail, rules *rule.Rules) error {
	switch {
	case rules.Practice:
		return refusal.New(refusal.NoMail, "a practice sale sends no mail")
	case !settings.IsSet():
		return refusal.New(refusal.NoMail, "mail needs mail.url and mail.from in the server's config")
	case settings.PublicURL == "" && rules.RoomURL == "":
		return refusal.New(refusal.NoMail,
			"the links in a mail need public_url in the server's config, or the sale's room_url")
	}
	return nil
}

// Run sends until the context ends.
func (s *Service) Run(ctx context.Context) {
	defer s.pool.Close()
	var running sync.WaitGroup
	defer running.Wait()
	for _, queue := range outbox.MailQueues {
		running.Go(func() { supervise.Restart(ctx, s.Sales.Logger, "mail", s.Relay(queue).Run) })
	}
	running.Go(func() {
		supervise.Restart(ctx, s.Sales.Logger, "mail", func(ctx context.Context) {
			for wait.Sleep(ctx, sweepEvery) {
				s.warn(ctx, "the sales cannot be looked through for mail to send", s.Sweep(ctx))
			}
		})
	})
}

// Relay returns what works off one of outbox.MailQueues.
func (s *Service) Relay(queue outbox.Queue) *outbox.Relay {
	return &outbox.Relay{
		Store: s.Outbox, Queue: queue, Deliver: s.deliver, AtOnce: s.Sales.Policy().Mail.Connections,
		Subject: func(message *outbox.Message) string { return string(message.Body) },
		Wait:    retryWait, Now: s.Sales.Now, Logger: s.Sales.Logger,
	}
}

// retryWait starts short, since a shopper is waiting, and gives up after about a day.
func retryWait(attempts int) time.Duration {
	switch {
	case attempts <= 8:
		return time.Second << attempts
	case attempts <= 24:
		return 5 * time.Minute
	case attempts <= 46:
		return time.Hour
	}
	return 0
}

func (s *Service) deliver(ctx context.Context, message *outbox.Message) error {
	r, err := s.Sales.Find(message.Sale)
	if errors.Is(err, ledger.ErrUnknownSale) {
		return outbox.ErrUnwanted
	}
	if err != nil {
		return err
	}
	err = s.send(ctx, r, message)
	if message.Type != outbox.HoldCreated {
		return err
	}
	isLast := err == nil || errors.Is(err, outbox.ErrUnwanted) || errors.Is(err, outbox.ErrPermanent) ||
		retryWait(message.Attempts+1) == 0
	if !isLast {
		return err
	}
	// If this fails, the mail is sent again, with the deadline that then holds.
	_, failure := s.Sales.Ledger.StartClaim(context.WithoutCancel(ctx), ledger.Key{Sale: r.ID, Hold: string(message.Body)})
	if failure != nil && refusal.CodeOf(failure) == "" {
		return failure
	}
	return err
}

func (s *Service) send(ctx context.Context, r *live.Sale, message *outbox.Message) error {
	policy := s.Sales.Policy()
	w := &writer{sales: s.Sales, sale: r, rules: r.Rules(), state: r.State(), policy: policy}
	w.now = s.Sales.Now()
	if w.state.IsErased || w.rules.Practice {
		return outbox.ErrUnwanted
	}
	if w.state.IsRestored() {
		return errors.New("the sale is restored from a backup, so its mail waits until it is resumed")
	}
	written, err := w.write(ctx, message)
	if err != nil {
		return err
	}
	if message.Queue == outbox.BulkMail {
		s.bulkPace.SetLimit(rate.Limit(policy.Mail.BulkRate))
		s.bulkPace.SetBurst(1 + policy.Mail.BulkRate/10)
		if err := s.bulkPace.Wait(ctx); err != nil {
			return err
		}
	}
	err = CheckSetting(&policy.Mail, w.rules)
	if err == nil {
		err = cmp.Or[mail.Transport](s.Transport, &s.pool).Send(ctx, &policy.Mail, written)
	}
	return s.count(ctx, err)
}

// count notes how an attempt has ended, and returns that as the outbox takes it.
func (s *Service) count(ctx context.Context, err error) error {
	if err == nil {
		s.Sent.Add(1)
		return nil
	}
	s.Failures.Add(1)
	if errors.Is(err, mail.ErrRejected) {
		return fmt.Errorf("%w: %w", outbox.ErrPermanent, err)
	}
	s.warn(ctx, "mail cannot be sent, and is tried again", err)
	return err
}

// warn logs a failure, if there is one, and no more than one a minute.
func (s *Service) warn(ctx context.Context, what string, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	if s.failureLog.Allow(s.Sales.Now(), time.Minute) {
		s.Sales.Logger.Error(what, "error", err)
	}
}

// MailStatus says how the mail of all sales is getting on.
type MailStatus struct {
	IsSet   bool   `json:"configured" doc:"Whether the server has mail.url and mail.from."`
	Pending int    `json:"pending" doc:"Mails that are queued. News of entries is queued a little at a time."`
	Failed  int    `json:"failed" doc:"Mails that were given up in the last 30 days."`
	Delayed string `json:"delayed,omitempty" doc:"Why a pending mail has not been sent at its last attempt."`
	GivenUp string `json:"given_up,omitempty" doc:"Why the newest of the failed mails was given up."`
}

// Status reads the outbox, so any server of a cluster gives the same.
func (s *Service) Status(ctx context.Context) (_ *MailStatus, failures error) {
	status := &MailStatus{IsSet: s.Sales.Policy().Mail.IsSet()}
	count := func(queue outbox.Queue, state outbox.State) int {
		found, err := s.Outbox.CountMessages(ctx, queue, state)
		failures = cmp.Or(failures, err)
		return found
	}
	lastError := func(filter outbox.Filter) string {
		filter.Limit = 1
		filter.IsNewestFirst = true
		found, err := s.Outbox.Messages(ctx, filter)
		failures = cmp.Or(failures, err)
		if len(found) == 0 {
			return ""
		}
		return found[0].LastError
	}
	now := order.TimeOf(s.Sales.Now())
	for _, queue := range outbox.MailQueues {
		pending := count(queue, outbox.Pending)
		failed := count(queue, outbox.Failed)
		status.Pending += pending
		status.Failed += failed
		if pending > 0 && status.Delayed == "" {
			status.Delayed = lastError(outbox.Filter{Queue: queue, State: outbox.Pending, DueAfter: now})
		}
		if failed > 0 && status.GivenUp == "" {
			status.GivenUp = lastError(outbox.Filter{Queue: queue, State: outbox.Failed})
		}
	}
	return status, failures
}
