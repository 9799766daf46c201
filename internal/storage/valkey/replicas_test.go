//go:build unix

package valkey

import (
	"strings"
	"syscall"
	"testing"

	"github.com/brisk/brisk/internal/storage/memory"
	"github.com/brisk/brisk/internal/storage/storetest"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servers"
)

func TestALimitedUserStillNeedsTheReplicasAcknowledgement(t *testing.T) {
	testenv.SharedServers(t)
	primary, err := servers.Valkey("user limited on >secret ~* &* +@all -@dangerous",
		"user waitless on >secret ~* &* +@all -wait")
	must(t, err)
	own(t, primary)
	replica, err := servers.Valkey("replicaof " + strings.Replace(primary.Address, ":", " ", 1))
	must(t, err)
	own(t, replica)
	must(t, replica.Await("master_link_status:up", "INFO"))

	// enter returns errCut for an entry that has to wait for the journal.
	key := int64(0)
	enter := func(user string) error {
		d := newDeployment(t, "valkey://"+user+":secret@"+primary.Address)
		client, journal := d.connect(), &cutJournal{SharedJournal: d.db}
		journal.isCut.Store(true)
		key++
		_, err := NewIntake(client, memory.NewSharedIntake(journal)).Submit(t.Context(), key, storetest.Entry(1, 1))
		return err
	}
	testenv.Eventually(t, "the replica's acknowledgement is enough", func() bool { return enter("limited") == nil })
	testenv.Same(t, enter("waitless"), errCut)
	replica.Signal(syscall.SIGSTOP)
	testenv.Same(t, enter("limited"), errCut)
	replica.Signal(syscall.SIGCONT)

	conforms(t, "valkey://limited:secret@"+primary.Address)
	facts, err := newDeployment(t, "valkey://limited:secret@"+primary.Address).connect().Facts(t.Context())
	must(t, err)
	testenv.Same(t, facts.Refused, map[string]bool{"INFO": true, "ROLE": true})
}
