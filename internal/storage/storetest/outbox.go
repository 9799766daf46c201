package storetest

import (
	"testing"

	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/testenv"
)

// Outbox checks an outbox.Store.
func Outbox(t *testing.T, open Opener[outbox.Store]) {
	ctx := t.Context()
	store := open()
	bodies := func(filter outbox.Filter) (text string) {
		found, err := store.Messages(ctx, filter)
		testenv.Must(t, err)
		for _, message := range found {
			text += string(message.Body)
		}
		return text
	}
	a := outbox.New(outbox.Webhooks, "x", "sale", 30, []byte("a"))
	testenv.Must(t, store.PutMessages(ctx, a, outbox.New(outbox.Webhooks, "y", "", 20, []byte("b")),
		outbox.New(outbox.Rankings, "x", "sale", 10, []byte("c"))))
	if store.PutMessages(ctx, outbox.New(outbox.Webhooks, "x", "", 1, []byte("d")), a) == nil {
		t.Fatal("a message is added twice")
	}
	store = open()
	testenv.Same(t, bodies(outbox.Filter{}), "abc")
	testenv.Same(t, bodies(outbox.Filter{Type: "x", Limit: 1}), "a")
	testenv.Same(t, bodies(outbox.Filter{Queue: outbox.Webhooks, DueAt: 30}), "ba")
	testenv.Same(t, bodies(outbox.Filter{DueAt: 29}), "cb")
	testenv.Same(t, bodies(outbox.Filter{DueAfter: 20}), "a")

	found, err := store.Messages(ctx, outbox.Filter{ID: a.ID})
	testenv.Must(t, err)
	a.Number = found[0].Number
	testenv.Same(t, found, []*outbox.Message{a})
	testenv.Same(t, bodies(outbox.Filter{After: a.Number}), "bc")
	a.State = outbox.Failed
	a.Attempts = 3
	a.NextAt = 99
	a.LastError = "no answer"
	testenv.Must(t, store.PutMessages(ctx, a))
	found, err = store.Messages(ctx, outbox.Filter{State: outbox.Failed})
	testenv.Must(t, err)
	testenv.Same(t, found, []*outbox.Message{a})
	pending, err := store.CountMessages(ctx, outbox.Webhooks, outbox.Pending)
	testenv.Must(t, err)
	testenv.Same(t, pending, 1)

	testenv.Must(t, store.TrimMessages(ctx, outbox.Failed, 30))
	testenv.Same(t, bodies(outbox.Filter{}), "abc")
	testenv.Must(t, store.TrimMessages(ctx, outbox.Failed, 31))
	testenv.Same(t, bodies(outbox.Filter{}), "bc")
}
