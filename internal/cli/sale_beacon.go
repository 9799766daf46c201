package cli

import (
	"fmt"
	"io"

	"github.com/brisk/brisk/internal/sale/live"
)

// writeDrawLines prints what a lottery commits to in advance.
func writeDrawLines(out io.Writer, status *live.Status) {
	if status.Beacon == nil {
		fmt.Fprintln(out, printable("  Seed's hash:  "+status.SeedSHA256))
		return
	}
	fmt.Fprintf(out, "  Drawn by:     round %d of drand, due at %s UTC\n",
		status.Beacon.Round, inUTC(status.Beacon.DueAt))
	fmt.Fprintln(out, printable("  Its chain:    "+status.Beacon.ChainHash))
}

// writeBeacon says how far a draw by a beacon has got. It takes nil for a sale without one.
func writeBeacon(out io.Writer, b *live.BeaconStatus) {
	if b == nil {
		return
	}
	round := fmt.Sprintf("round %d of drand, due at %s UTC", b.Round, inUTC(b.DueAt))
	switch b.State {
	case live.BeaconScheduled:
		fmt.Fprintf(out, "The draw is to be made by %s.\n", round)
	case live.BeaconClosed:
		fmt.Fprintf(out, "The list is closed, and the draw waits for %s.\n", round)
	case live.BeaconLate:
		fmt.Fprintf(out, "The draw is LATE: no relay has given %s. It waits until one does. "+
			"The server's log says why; check its network and drand.relays.\n", round)
	case live.BeaconDrawn:
		fmt.Fprintf(out, "The draw was made by %s.\n", round)
	}
	if b.Round != b.AnnouncedRound {
		fmt.Fprintf(out, "Round %d was announced, but the list's hash was not published before that was due.\n",
			b.AnnouncedRound)
	}
}
