package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/input/topic"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/ranking/ingest"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/server"
	"github.com/brisk/brisk/internal/storage/kafka"
)

// checkMessages reports on the schema registry and on a message that waits for it, and previews the newest messages.
func (e *Examination) checkMessages(ctx context.Context, count int) error {
	k := &e.cluster.Kafka
	decoder, err := topic.NewDecoder(k)
	if err != nil {
		return err
	}
	if registry := decoder.Schemas.Registry; registry != nil {
		link, _ := url.Parse(k.Registry.URL) // the decoder has parsed it
		e.warnIf(k.Registry.HasCredentials() && !platform.IsPrivateChannel(link),
			"the schema registry gets its credentials in the clear; use https:// in kafka.registry.url")
		if err := registry.Check(ctx); err != nil {
			return fmt.Errorf("messages that need a schema wait, since %w", err)
		}
		e.say(fine, "the schema registry answers")
	}
	err = e.Kafka.Unread(ctx, func(m *kafka.Message) error { return server.FetchSchemas(ctx, decoder, m) })
	if err != nil || count == 0 {
		return err
	}
	return e.previewTopic(ctx, decoder, count)
}

// preview words events, without their buyers.
type preview struct{ events []string }

func (p *preview) Describe(*order.Description) error { return nil }

func (p *preview) Add(event *order.Event) error {
	text := fmt.Sprintf("%s of order %q at %s", event.Type, event.OrderID, event.Time)
	items := event.Items
	if event.ProductID != "" {
		items = []order.Item{event.Item}
	}
	for _, item := range items {
		text += fmt.Sprintf(", %s × %q", item.Units, order.LabelOf(item.ProductID))
	}
	if event.BuyerID == "" && (event.Type == order.Sale || event.Type == order.State) {
		text += ", with no buyer"
	}
	p.events = append(p.events, text)
	return nil
}

func (e *Examination) previewTopic(ctx context.Context, decoder *topic.Decoder, count int) error {
	k := &e.cluster.Kafka
	messages, err := e.Kafka.Newest(ctx, count)
	e.warnIf(err == nil && len(messages) == 0, "%s has no message to preview", k.Topic)
	var p preview
	reader := topic.NewReader(k.Map, k.Types, order.TimeOf(time.Now().Add(ingest.MaxAhead)), &p)
	reader.ShowsValues = true
	for _, m := range messages {
		p.events = nil
		where := fmt.Sprintf("%s/%d/%d", m.Topic, m.Partition, m.Offset)
		message := server.MessageOf(m)
		fault, delay := decoder.Decode(ctx, message)
		if delay != nil {
			e.say(broken, "%s would wait for its schema: %v", where, delay)
			break
		}
		if fault == nil {
			fault, _ = reader.Read(message) // a preview takes anything
		}
		if fault != nil {
			e.say(risky, "%s would be a dead letter: %v", where, fault)
		} else {
			e.say(fine, "%s: %s", where, cmp.Or(strings.Join(p.events, "; "), "passed over"))
		}
	}
	for _, note := range reader.WordedNotes() {
		e.warnIf(note.Warning, "%s", report.Remark(note))
	}
	return err
}
