package storetest

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/testenv"
)

// Entry returns one for an account and a device of the given numbers.
func Entry(account, device int) *queue.Record {
	return &queue.Record{
		Kind:     queue.Enter,
		Account:  fmt.Sprint("account ", account),
		ID:       queue.EntryID(1000*account + device),
		Device:   queue.Device{byte(device), byte(device >> 8)},
		Quantity: 1,
	}
}

// Draw returns a draw of two items.
func Draw() *queue.Record {
	return &queue.Record{Kind: queue.Draw, Seed: make([]byte, 32), SKUs: []string{"a", "b"}, IsLottery: true}
}

// SharedIntake checks the queue.Intake of servers that run side by side. Each call of open is another.
func SharedIntake(t *testing.T, open Opener[queue.Intake]) {
	const key, accounts = 21, 300
	ctx := t.Context()
	servers := []queue.Intake{open(), open(), open()}
	turn := 0
	drawInTwoSteps(t, key-1, open, func() queue.Intake {
		turn++
		return servers[turn%len(servers)]
	})
	submit := func(server int, key int64, record *queue.Record) queue.Shopper {
		t.Helper()
		shopper, err := servers[server%3].Submit(ctx, key, record)
		testenv.Must(t, err)
		return shopper
	}
	find := func(server int, account string) queue.Shopper {
		t.Helper()
		testenv.Must(t, servers[server].Sync(ctx, key, account))
		state, err := servers[server].Open(ctx, key)
		testenv.Must(t, err)
		return state.Find(account)
	}
	// What one server has acknowledged, the next sees at once.
	first := Entry(0, 0)
	changed := Entry(0, 0)
	changed.Item, changed.ID = 1, 5
	submit(0, key, first)
	testenv.Same(t, find(1, first.Account).Entry, *first)
	testenv.Same(t, submit(2, key, changed).Entry.ID, first.ID)
	testenv.Same(t, submit(1, key, first).Entry.Item, 0)
	testenv.Same(t, submit(0, key, &queue.Record{Kind: queue.Leave, Account: first.Account}).HasLeft, true)

	// Each account enters through all servers at once, and two share each device.
	var answers [3 * accounts]queue.Shopper
	var errs [3 * accounts]error
	var crowd sync.WaitGroup
	for i := range answers {
		crowd.Go(func() {
			record := Entry(1+i/3, i/6)
			record.ID += queue.EntryID(i) << 32
			answers[i], errs[i] = servers[i%3].Submit(ctx, key, record)
		})
	}
	crowd.Wait()
	submit(1, key, &queue.Record{Kind: queue.Seal})
	submit(2, key, Draw())
	for i, answer := range answers {
		if kept := find(i%3, fmt.Sprint("account ", 1+i/3)); kept.HasEntered {
			testenv.Must(t, errs[i])
			testenv.Same(t, answer.Entry, kept.Entry)
		} else {
			testenv.Same(t, refusal.CodeOf(errs[i]), refusal.DeviceUsed)
		}
	}
	state, err := servers[0].Open(ctx, key)
	testenv.Must(t, err)
	testenv.Same(t, []int{state.Drawn().List.Len, submit(0, key, Entry(999, 999)).Position},
		[]int{accounts / 2, accounts/2 + 1})

	// A queue that is sealed or deleted takes nothing more, even through a server that has not heard.
	for key, end := range map[int64]func(key int64){
		key + 1: func(key int64) { testenv.Must(t, servers[0].Fence(ctx, key)) },
		key + 2: func(key int64) { testenv.Must(t, servers[0].Delete(ctx, key)) },
	} {
		submit(1, key, &queue.Record{Kind: queue.Admit, Account: "early"})
		end(key)
		_, err := servers[1].Submit(ctx, key, first)
		testenv.Same(t, errors.Is(err, queue.ErrRulesChanged), true)
	}
}
