//go:build unix

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/sale/draw"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakedrand"
)

func (p *process) saleStatus(id string) live.Status {
	return decode[live.Status](p.t, p.ok("GET /v1/sales/"+id, ""))
}

// beaconSale makes a lottery with some entrants, and returns their passes. On a slow machine the opening may come
// before they have all entered, so it then starts again with more time. The relay must be down meanwhile.
func (p *process) beaconSale(id string, entrants ...string) []string {
	for lead := 2 * time.Second; ; lead *= 2 {
		p.cli("sale", "create", id, "--name", "Air Example", "--item", "US 9:1:180.00", "--beacon", "drand",
			"--opens-at", "+"+lead.String(), "--challenge", "none", "--ip-limit", "0", "--claim", "0s")
		var passes []string
		for _, user := range entrants {
			passes = append(passes, p.enter(id, p.invitation(id, user), user, "US 9"))
		}
		if p.saleStatus(id).ListSHA256 == "" {
			return passes
		}
		p.cli("sale", "close", id)
		p.cli("sale", "delete", id)
	}
}

func TestKillsAtEachStepOfADrawByABeaconChangeNeitherItsListNorItsRound(t *testing.T) {
	t.Parallel()
	relay := fakedrand.New(t, time.Now)
	relay.Set(fakedrand.Down)
	folder := t.TempDir()
	server := serveIn(t, folder, relay.Config())
	restart := func() {
		server.kill()
		server = serveIn(t, folder, relay.Config())
	}
	passes := server.beaconSale("drop", "ann", "bo", "cy")
	announced := server.saleStatus("drop").Beacon

	// The server is down from the closing until the announced round is out, or would be.
	eventually(t, "the list is closed", func() bool { return server.saleStatus("drop").ListSHA256 != "" })
	hash := server.saleStatus("drop").ListSHA256
	server.kill()
	time.Sleep(time.Until(announced.DueAt))
	restart()
	late := server.enter("drop", server.invitation("drop", "late"), "late", "US 9")
	eventually(t, "the relay is asked", func() bool { return relay.Requests.Load() > 0 })
	final := server.saleStatus("drop").Beacon.Round

	restart()
	eventually(t, "the round is late", func() bool { return server.saleStatus("drop").Beacon.State == live.BeaconLate })
	contains(t, server.cli("sale", "status", "drop"), "The draw is LATE")
	contains(t, server.fails(cli.ExitBadInput, "sale", "verify", "drop"), "the draw waits")
	server.awaitState("drop", passes[0], entry.Registered)

	relay.Set(fakedrand.Honest)
	testenv.Same(t, *server.awaitState("drop", late, entry.Standby).Position, 4)
	text := server.ok("GET /v1/sales/drop/draw", "")
	relay.Set(fakedrand.Down)
	restart()
	testenv.Same(t, server.ok("GET /v1/sales/drop/draw", ""), text)
	record := decode[draw.Record](t, text)
	testenv.Same(t, []any{record.Drand.Round, len(record.Entries)}, []any{final, 3})
	_, reply := server.tryAs(passes[0], "GET /v1/sales/drop/me", "")
	me := decode[entry.Me](t, reply)
	verdict := server.cli("sale", "verify", "drop", "--chain", relay.ChainFile, "--allow-later-round",
		"--round", fmt.Sprint(announced.AnnouncedRound), "--list-sha256", hash, "--entry", me.EntryID)
	contains(t, verdict, "The draw is sound", fmt.Sprintf("has position %d ", *me.Position))
}

func TestAnotherServerFinishesADrawByABeacon(t *testing.T) {
	relay := fakedrand.New(t, time.Now)
	relay.Set(fakedrand.Down)
	d := newDeployment(t)
	d.config = d.on("postgres", "valkey") + "\n" + relay.Config()
	all := []*process{d.serve("all"), d.serve("all")}
	first := allocator(t, all)
	other := all[1-first]
	passes := other.beaconSale("drop", "ann", "bo", "cy")
	eventually(t, "the list is closed", func() bool { return other.saleStatus("drop").ListSHA256 != "" })
	hash := other.saleStatus("drop").ListSHA256
	late := other.enter("drop", other.invitation("drop", "late"), "late", "US 9")
	eventually(t, "the relay is asked", func() bool { return relay.Requests.Load() > 0 })
	round := all[first].saleStatus("drop").Beacon.Round
	all[first].kill()
	other.awaitState("drop", passes[0], entry.Registered)

	relay.Set(fakedrand.Honest)
	testenv.Same(t, *other.awaitState("drop", late, entry.Standby).Position, 4)
	verdict := brisk(t, "sale", "verify", other.url+"/v1/sales/drop", "--chain", relay.ChainFile, "--allow-later-round",
		"--list-sha256", hash)
	contains(t, verdict, "The draw is sound", "Entries:      3,", fmt.Sprint("Round:        ", round))
}
