package connector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/ranking/coordinator"
	"github.com/brisk/brisk/internal/storage/record"
)

const (
	// retryAfter is the longest wait after a pass that has failed.
	retryAfter = time.Minute
	// fullPassShare keeps full passes to a twentieth of the time, so that they do not burden a large shop.
	fullPassShare = 20
	maxWarnings   = 10
)

// errReplaced ends a pass whose shop has been disconnected, or given other keys.
var errReplaced = errors.New("the connection has been replaced")

// pass is one round of reading from the shop and writing to it.
type pass struct {
	*Connector
	connection *storedConnection
	progress   *Progress
	settings   *config.Server
	client     client
	access     platform.Access
	// began is a whole second before the pass did, since the shops' times have no fractions.
	began   order.Time
	savedAt order.Time

	isRequested, isFull bool
	// isFirst is set until a pass has read all that it had to.
	isFirst bool
}

// Step makes a pass if one is due.
func (c *Connector) Step(ctx context.Context) {
	stored, progress, err := c.read(ctx)
	if err != nil || stored.ID == "" {
		return // Other work reports a store that fails.
	}
	now := c.now()
	p := &pass{
		Connector: c, connection: stored, progress: progress, settings: c.settings.Load(), client: c.clientOf(stored),
		began:       now - now%1000 - 1000,
		isRequested: stored.Requested > progress.Served,
		isFirst:     progress.LastGood == 0,
	}
	every := p.settings.Sync.Every
	if progress.Error != "" {
		every = min(every, retryAfter)
	}
	if !p.isRequested && (every == 0 || !hasPassed(progress.LastTry, order.Millis(every), now)) {
		return
	}
	fullEvery := max(order.Millis(p.settings.Sync.FullEvery), fullPassShare*progress.FullTook)
	p.isFull = stored.FullRequested > progress.Served || hasPassed(progress.LastFull, fullEvery, now)
	c.options.Hooks.SetConnected(stored.forHooks())
	p.run(ctx)
}

// hasPassed is also true of a time to come, which a clock that was set back has left.
func hasPassed(since, span, now order.Time) bool { return now >= since+span || now < since }

func (p *pass) run(ctx context.Context) {
	progress := p.progress
	progress.Products = 0
	progress.Orders = 0
	if p.isFull {
		progress.Warnings = nil
	}
	err := p.read(ctx)
	if ctx.Err() != nil || errors.Is(err, errReplaced) {
		return
	}
	p.noteOutcome(err)
	if p.isFull || p.isRequested {
		p.push(ctx, err)
	}
	if ctx.Err() != nil {
		return
	}
	progress.Step = ""
	progress.Served = p.connection.Requested
	progress.LastTry = p.now()
	if err := p.save(ctx); err != nil && !errors.Is(err, errReplaced) {
		p.options.Logger.Error("the sync's progress cannot be stored", "error", err)
	}
}

func (p *pass) noteOutcome(err error) {
	progress := p.progress
	if err != nil {
		if progress.Error != err.Error() {
			p.options.Logger.Error("the shop was not synced, and the lists keep what they have", "error", err)
		}
		progress.Error = err.Error()
		return
	}
	if p.isFirst || progress.Error != "" {
		p.options.Logger.Info("the shop is synced", "products", progress.Products, "orders", progress.Orders)
	}
	progress.Error = ""
	progress.LastGood = p.now()
	if p.isFull {
		progress.LastFull = progress.LastGood
	}
}

// read brings the server in step with the shop, and the lists too where anybody waits for them.
func (p *pass) read(ctx context.Context) (err error) {
	p.access, err = p.client.Check(ctx)
	if err != nil {
		return err
	}
	for _, warning := range p.access.Warnings {
		p.warn("%s", warning)
	}
	p.keepWebhooks(ctx)
	pull := newPull(p)
	if err := pull.recent(ctx); err != nil {
		return err
	}
	if p.isFull {
		p.progress.FullTook = p.now() - p.began
	}
	if err := pull.history(ctx); err != nil {
		return err
	}
	if p.isRequested || p.isFull && p.settings.Ranking.Every > 0 {
		return p.makeRun(ctx)
	}
	return nil
}

// makeRun passes the shift check after the first load, which is meant to change the lists. It leaves a pin alone.
func (p *pass) makeRun(ctx context.Context) error {
	if err := p.begin(ctx, "Ranking"); err != nil {
		return err
	}
	service := p.options.Service
	request := coordinator.Request{Force: p.isFirst && !service.Runs.History().Pinned}
	_, err := service.Leader.Run(ctx, request)
	return err
}

// keepWebhooks only warns of a failure, since a sync does without them.
func (p *pass) keepWebhooks(ctx context.Context) {
	public := p.settings.API.PublicURL
	if public == "" {
		return
	}
	wanted := platform.Webhooks{
		URL:         strings.TrimSuffix(public, "/") + platform.HookPath(p.connection.Platform),
		Secret:      p.connection.HookSecret,
		IsSecretNew: p.progress.HookURL == "",
	}
	var err error
	if old := p.progress.HookURL; old != "" && old != wanted.URL {
		err = p.client.RemoveWebhooks(ctx, old)
	}
	changed := 0
	if err == nil {
		changed, err = p.client.KeepWebhooks(ctx, wanted)
	}
	if err != nil {
		p.warn("the webhooks cannot be registered: %v", err)
		return
	}
	if changed > 0 {
		p.options.Logger.Info("the shop's webhooks are registered or revived", "webhooks", changed)
	}
	p.progress.HookURL = wanted.URL
}

// warn adds to the warnings, which stand until the next full pass.
func (p *pass) warn(format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	if len(p.progress.Warnings) < maxWarnings && !slices.Contains(p.progress.Warnings, warning) {
		p.progress.Warnings = append(p.progress.Warnings, warning)
	}
}

// begin shows what the pass is doing.
func (p *pass) begin(ctx context.Context, step string) error {
	p.progress.Step = step
	return p.saveNowAndThen(ctx)
}

func (p *pass) saveNowAndThen(ctx context.Context) error {
	if !hasPassed(p.savedAt, order.Millis(time.Second), p.now()) {
		return nil
	}
	return p.save(ctx)
}

func (p *pass) save(ctx context.Context) error {
	var current storedConnection
	if err := record.GetIfSound(ctx, p.records(), connectionRecord, &current); err != nil {
		return err
	}
	if current.ID != p.connection.ID || current.Key != p.connection.Key || current.Secret != p.connection.Secret {
		return errReplaced
	}
	p.savedAt = p.now()
	return record.Put(ctx, p.records(), progressRecord, p.progress)
}
