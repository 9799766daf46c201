package valkey

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale"
	"github.com/brisk/brisk/internal/sale/admission"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/operator"
	"github.com/brisk/brisk/internal/sale/retention"
	"github.com/brisk/brisk/internal/sale/rule"
	"github.com/brisk/brisk/internal/storage/memory"
	"github.com/brisk/brisk/internal/storage/sqlite"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servers"
)

func startSales(t *testing.T, stores live.Stores) *sale.Service {
	stores.Limiter = memory.NewLimiter()
	settings := &config.Sales{Keys: []string{"key"}, Keep: time.Hour}
	service, err := sale.Start(t.Context(), sale.Options{
		Stores: stores, Settings: settings, Now: time.Now, Logger: slog.New(slog.DiscardHandler),
	})
	must(t, err)
	return service
}

// enterAndLeave makes a lottery that has yet to be drawn, in which the user is known but waits for nothing.
func enterAndLeave(t *testing.T, service *sale.Service, id, user string) (pass string) {
	ctx := t.Context()
	rules, err := rule.Parse([]byte(`{"items": [{"sku": "a", "stock": 1}], "challenge": "none", "ip_limit": 0,
		"registration_opens_at": "2020-01-01T00:00:00Z", "opens_at": "2099-01-01T00:00:00Z"}`))
	must(t, err)
	must(t, service.Operator.Put(ctx, id, rules))
	invited, err := service.Operator.Invite(t.Context(), id, &operator.Inviting{UserIDs: []string{user}})
	must(t, err)
	given, err := service.Admission.Admit(ctx, id, &admission.Caller{Token: invited.Invitations[0].Token},
		&admission.PassRequest{Device: user})
	must(t, err)
	_, err = service.Entries.Enter(ctx, id, given.Pass, &entry.EntryRequest{Device: user})
	must(t, err)
	_, err = service.Entries.Leave(ctx, id, given.Pass, false)
	must(t, err)
	return given.Pass
}

func TestAnErasedBuyerLeavesValkeyTheJournalAndEveryServersQueue(t *testing.T) {
	ctx, url := t.Context(), testenv.SharedServers(t).Valkey
	d := newDeployment(t, url)
	folder, err := sqlite.OpenSales(t.TempDir()+"/sales.db", time.Now)
	must(t, err)
	defer func() { must(t, folder.Close()) }()
	leftBehind := live.Stores{Intake: memory.NewIntake(folder), Ledger: folder}
	enterAndLeave(t, startSales(t, leftBehind), "earlier", "private-ann")

	first := startSales(t, live.Stores{Intake: d.intake(), Ledger: d.db, Peers: d.db, LeftBehind: &leftBehind})
	second := startSales(t, live.Stores{Intake: d.intake(), Ledger: d.db, Peers: d.db})
	following, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() { defer close(stopped); second.Run(following) }()
	defer func() { stop(); <-stopped }()
	erased, kept := enterAndLeave(t, second, "drop", "private-ann"), enterAndLeave(t, second, "drop", "bo")

	keys, err := d.db.QueueKeys(ctx)
	must(t, err)
	valkey := &servers.Server{Address: strings.TrimPrefix(url, "valkey://")}
	claims := d.clients[0].inbox(keys[0]).claims
	inJournal := func() bool {
		batches, err := d.db.ReadBatches(ctx, keys[0], 0)
		must(t, err)
		return strings.Contains(fmt.Sprintf("%s", batches), "private-ann")
	}
	testenv.Same(t, fmt.Sprint(valkey.Ask("HLEN", claims), " ", inJournal()), "4 true")

	report, err := first.Retention.EraseBuyers(ctx, []string{"private-ann"})
	must(t, err)
	testenv.Same(t, report, &retention.Erasure{Sales: []string{"drop", "earlier"}, Unreached: []retention.Unreached{}})
	testenv.Eventually(t, "the other server has forgotten the buyer", func() bool {
		_, err := second.Entries.Me(ctx, "drop", erased)
		return refusal.CodeOf(err) == refusal.NoEntry
	})
	testenv.Same(t, fmt.Sprint(valkey.Ask("HLEN", claims), " ", inJournal()), "2 false")
	_, err = second.Entries.Me(ctx, "drop", kept)
	must(t, err)
}
