package storetest

import (
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/testenv"
)

// Actions checks an action.Store.
func Actions(t *testing.T, open Opener[action.Store]) {
	ctx, store := t.Context(), open()
	row := func(id string, at order.Time, actor string, outcome action.Outcome) action.Action {
		return action.Action{
			ID: id, At: at, Actor: actor, Address: "192.0.2.1", Server: "one:80", RequestID: "r" + id, Name: "pauseSale",
			Subject: "sale " + id, Outcome: outcome, Details: []byte("{}"),
		}
	}
	ids := func(filter action.Filter) string {
		found, err := store.Actions(ctx, filter)
		testenv.Must(t, err)
		var all strings.Builder
		for _, a := range found {
			all.WriteString(a.ID)
		}
		return all.String()
	}
	first := row("a", 10, "ann", action.Started)
	testenv.Must(t, store.PutActions(ctx, []action.Action{
		first, row("b", 20, "bo", action.Done), row("c", 30, "ann", action.Failed),
		row("d", 40, "bo", action.Refused), row("e", 50, "bo", action.Refused), row("f", 60, "bo", action.Refused),
	}))
	first.Outcome, first.Code, first.Subject, first.Details = action.Failed, "internal", "other", []byte(`{"quantity":5}`)
	testenv.Must(t, store.PutActions(ctx, []action.Action{first}))

	store = open()
	all, err := store.Actions(ctx, action.Filter{})
	testenv.Must(t, err)
	first.Number = all[5].Number
	testenv.Same(t, all[5], first)
	testenv.Same(t, ids(action.Filter{Limit: 2, Before: all[1].Number}), "dc")
	testenv.Same(t, ids(action.Filter{Actor: "ann", Name: "pauseSale"}), "ca")
	testenv.Same(t, ids(action.Filter{Subject: "sale b"}), "b")
	testenv.Same(t, ids(action.Filter{Name: "closeSale"}), "")

	testenv.Must(t, store.TrimActions(ctx, action.Retention{From: 10, MaxRefused: 1, MaxOthers: 3}))
	testenv.Same(t, ids(action.Filter{}), "fcba")
	testenv.Must(t, store.TrimActions(ctx, action.Retention{From: 11, MaxRefused: 1, MaxOthers: 3}))
	testenv.Same(t, ids(action.Filter{}), "fcb")
	testenv.Must(t, store.TrimActions(ctx, action.Retention{MaxRefused: 1, MaxOthers: 1}))
	testenv.Same(t, ids(action.Filter{}), "fc")
}
