// Package hooks stores what shops' webhooks say, and asks WooCommerce for what they leave out.
package hooks

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/base/supervise"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/ingest"
)

// The types of the messages in outbox.Refunds.
const (
	refundsQuestion    = "woocommerce"
	categoriesQuestion = "woocommerce.categories"
)

// questionsAtOnce is few, since a shop may have only a handful of PHP workers.
const questionsAtOnce = 3

// Receiver takes shops' news.
type Receiver struct {
	Now func() time.Time

	service *ranking.Service
	store   outbox.Store
	// settings are those configured, with the connected shop's added. The mutex guards those two.
	settings   atomic.Pointer[config.Hooks]
	mutex      sync.Mutex
	configured *config.Hooks
	connected  Connected
	// questions asks WooCommerce for what a webhook has left out, and checks asks it again about refunds.
	questions, checks outbox.Relay
	tree              cachedTree
	changeTaker       atomic.Pointer[ChangeTaker]
}

// New returns a receiver. It asks WooCommerce only while it runs.
func New(
	service *ranking.Service, store outbox.Store, settings *config.Hooks, now func() time.Time, logger *slog.Logger,
) *Receiver {
	r := &Receiver{Now: now, service: service, store: store}
	r.questions = outbox.Relay{
		Store: store, Queue: outbox.Refunds, Deliver: r.withKeys(r.ask, logger), AtOnce: questionsAtOnce,
		Subject: subjectOfQuestion, Wait: wait, Now: now, Logger: logger,
	}
	r.checks = r.questions
	r.checks.Queue, r.checks.Deliver = outbox.RefundChecks, r.withKeys(r.checkRefunds, logger)
	r.checks.Subject = func(check *outbox.Message) string { return check.Type }
	r.Reconfigure(settings)
	return r
}

// Run asks WooCommerce what is due, until the context ends.
func (r *Receiver) Run(ctx context.Context) {
	var checking sync.WaitGroup
	checking.Go(func() { supervise.Restart(ctx, r.checks.Logger, "refund checks", r.checks.Run) })
	supervise.Restart(ctx, r.questions.Logger, "refunds", r.questions.Run)
	checking.Wait()
}

// Flush asks what is due now. It must not be called beside Run.
func (r *Receiver) Flush(ctx context.Context) error {
	if err := r.questions.Flush(ctx); err != nil {
		return err
	}
	return r.checks.Flush(ctx)
}

// Reconfigure takes effect for the next webhook.
func (r *Receiver) Reconfigure(settings *config.Hooks) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.configured = settings
	r.settings.Store(r.connected.addTo(*r.configured))
}

// SetConnected takes effect for the next webhook.
func (r *Receiver) SetConnected(connected Connected) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.connected = connected
	r.settings.Store(r.connected.addTo(*r.configured))
}

// Settings returns the current ones.
func (r *Receiver) Settings() *config.Hooks { return r.settings.Load() }

// wait gives up after about three days.
func wait(attempts int) time.Duration {
	if attempts > 90 {
		return 0
	}
	return min(time.Duration(attempts*attempts)*5*time.Second, time.Hour)
}

// ErrFuture is the fault of an order that is ahead of the clock.
var ErrFuture = errors.New("its time is more than 10 minutes ahead of the server's clock; check both clocks")

// Take returns once the news is durable, with its remarks that still hold.
// After an error it may be given the news again.
func (r *Receiver) Take(ctx context.Context, news *platform.News) (remarks []string, _ error) {
	ctx = context.WithoutCancel(ctx) // WooCommerce would not send it again
	// The sale and the lists each get the news even if the other fails.
	saleErr := r.passOnChange(ctx, news, true)
	remarks, err := r.takeForLists(ctx, news)
	return remarks, cmp.Or(err, saleErr)
}

func (r *Receiver) takeForLists(ctx context.Context, news *platform.News) (remarks []string, _ error) {
	if err := r.accept(ctx, news); err != nil {
		return nil, err
	}
	for _, listing := range news.Listings {
		// An order counts without what it teaches of its products.
		if err := r.service.Catalog.UpdateListing(ctx, listing); err != nil && (len(news.Events) == 0 ||
			!errors.As(err, new(*refusal.Error))) {
			return nil, err
		}
	}
	hasKeys := r.Settings().WooAPI.IsSet()
	for _, topic := range news.Remarks {
		if topic != platform.WooRefundLines {
			remarks = append(remarks, topic.Text)
		} else if !hasKeys {
			remarks = append(remarks, "partly refunded order, counted whole; run brisk connect, or set woocommerce.url, "+
				"consumer_key and consumer_secret, to learn which lines came back")
		}
	}
	if !hasKeys {
		return slices.Compact(remarks), nil
	}
	return slices.Compact(remarks), r.queueQuestion(ctx, news)
}

// queueQuestion notes what WooCommerce must be asked, if anything, to complete some news.
func (r *Receiver) queueQuestion(ctx context.Context, news *platform.News) error {
	queue := func(kind, body string) error {
		return r.store.PutMessages(ctx, outbox.New(outbox.Refunds, kind, "", order.TimeOf(r.Now()), []byte(body)))
	}
	if len(news.WooCategoryIDs) > 0 {
		return queue(categoriesQuestion, strings.Join(news.WooCategoryIDs, " "))
	}
	isNeeded, err := r.needsRefunds(ctx, news)
	if !isNeeded {
		return err
	}
	return queue(refundsQuestion, news.WooOrderID)
}

// accept stores the events of some news together.
func (r *Receiver) accept(ctx context.Context, all ...*platform.News) error {
	intake, err := r.service.Ingest.NewIntake()
	if err != nil {
		return err
	}
	for _, news := range all {
		if err := addNews(intake, news); err != nil {
			return err
		}
	}
	_, err = r.service.Ingest.Accept(ctx, intake)
	return err
}

func addNews(intake *ingest.Intake, news *platform.News) error {
	for i := range news.Events {
		if news.Events[i].Time > intake.Latest {
			return ErrFuture
		}
		if err := intake.Add(&news.Events[i]); err != nil {
			return err
		}
	}
	for i := range news.Descriptions {
		if err := intake.Describe(&news.Descriptions[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *Receiver) ask(ctx context.Context, message *outbox.Message) error {
	if message.Type == categoriesQuestion {
		return r.fetchCategories(ctx, strings.Fields(string(message.Body)))
	}
	return r.fetchRefunds(ctx, platform.Caller{}, string(message.Body), 0)
}

// subjectOfQuestion makes the questions about one order take turns, and all about categories, which share one tree.
func subjectOfQuestion(question *outbox.Message) string {
	if question.Type == categoriesQuestion {
		return categoriesQuestion
	}
	return string(question.Body)
}

// delivery is a relay's Deliver.
type delivery = func(context.Context, *outbox.Message) error

// withKeys asks only while the shop's keys are set, and logs a message's first failure.
func (r *Receiver) withKeys(ask delivery, logger *slog.Logger) delivery {
	return func(ctx context.Context, message *outbox.Message) error {
		if !r.Settings().WooAPI.IsSet() {
			return errors.New("woocommerce.url, consumer_key and consumer_secret are no longer set")
		}
		err := ask(ctx, message)
		if err != nil && ctx.Err() == nil && message.Attempts == 0 {
			logger.Warn("WooCommerce has not told of refunds or categories, and is asked again", "error", err)
		}
		return err
	}
}
