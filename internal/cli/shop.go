package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/wait"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking/report"
)

func newShopCommand() *cobra.Command {
	return withRemoteAndJSON(callCommand(&cobra.Command{
		Use:   "shop",
		Short: "Show the connected shop, its last sync, and what is sorted",
		Args:  cobra.NoArgs,
	}, func([]string) client.Call { return client.JSON(http.MethodGet, "/v1/shop", nil) }, writeConnection))
}

func newSyncCommand() *cobra.Command {
	return withRemoteAndJSON(&cobra.Command{
		Use:   "sync",
		Short: "Bring a server in step with its connected shop now",
		Long: "Reads what has changed, looks for what was deleted, makes a run, and writes any order and badges " +
			"to the shop.\nA server does this by itself on a schedule. The exit status is 1 if any of it fails.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return syncAndShow(command, client.JSON(http.MethodPost, "/v1/shop/sync", nil), writeConnection)
		},
	})
}

// syncAndShow makes a call that asks for a sync, and shows its progress until it has ended.
func syncAndShow(command *cobra.Command, call client.Call, write func(io.Writer, *types.Shop)) error {
	server, err := Connect(command.Flags(), config.ScopeRead)
	if err != nil {
		return err
	}
	ctx := command.Context()
	var shop types.Shop
	if err := server.Do(ctx, call, &shop); err != nil {
		return remoteError(err)
	}
	log := newLog(command.ErrOrStderr(), false)
	var shownAt time.Time
	poll := client.JSON(http.MethodGet, "/v1/shop", nil)
	// The sync outlives a restart of the server.
	poll.RetryFor = time.Minute
	for ticket := shop.Requested; shop.Connected && shop.Served < ticket; {
		if !wait.Sleep(ctx, 100*time.Millisecond) {
			return badInput(ctx.Err())
		}
		shop = types.Shop{}
		if err := server.Do(ctx, poll, &shop); err != nil {
			return remoteError(err)
		}
		if shop.Step != "" && time.Since(shownAt) > 5*time.Second {
			shownAt = time.Now()
			log.info("%s: %s so far", shop.Step, readCounts(&shop))
		}
	}
	if err := show(command, &shop, write); err != nil {
		return badInput(err)
	}
	return badInput(syncFailure(&shop))
}

func readCounts(shop *types.Shop) string {
	return report.Count(shop.Products, "product") + " and " + report.Count(shop.Orders, "order")
}

// pushFaults returns what the server could not write to the shop.
func pushFaults(shop *types.Shop) (faults []string) {
	for _, sort := range shop.Sorts {
		if sort.Error != "" {
			faults = append(faults, fmt.Sprintf("%q is not sorted: %s", sort.Collection, sort.Error))
		}
	}
	if shop.Badges != nil && shop.Badges.Error != "" {
		faults = append(faults, "the badges are not written: "+shop.Badges.Error)
	}
	return faults
}

func syncFailure(shop *types.Shop) error {
	switch {
	case !shop.Connected:
		return errors.New("the shop has been disconnected")
	case shop.Error != "":
		return errors.New("the sync has failed. The lists keep what they have, and the next sync goes on from there")
	case len(pushFaults(shop)) > 0:
		return errors.New("not all could be written to the shop")
	}
	return nil
}

// shortTime turns a time of the API into one for people.
func shortTime(text string) string {
	at, _ := time.Parse(time.RFC3339, text) // the server has written it
	return inUTC(at) + " UTC"
}

func writeConnection(out io.Writer, shop *types.Shop) {
	say := func(format string, args ...any) { fmt.Fprintln(out, printable(fmt.Sprintf(format, args...))) }
	if !shop.Connected {
		say("No shop is connected.")
		return
	}
	say("%s is connected.", shop.Address)
	switch {
	case shop.Step != "":
		say("%s: %s so far.", shop.Step, readCounts(shop))
	case shop.Error != "":
		say("The last sync has failed: %s", shop.Error)
	case shop.LastGood != "":
		say("The last sync has read %s, and stored %s.", report.Count(shop.Products, "product"),
			report.Count(shop.Orders, "new or changed order"))
	}
	if shop.LastGood != "" {
		say("The last good sync ended at %s.", shortTime(shop.LastGood))
	}
	if shop.Webhooks == "" {
		say("Brisk has registered no webhooks, so changes come with each sync. " +
			"It registers them where public_url is set and the key allows it.")
	} else {
		say("The shop sends its webhooks to %s.", shop.Webhooks)
	}
	for _, sort := range shop.Sorts {
		say("The collection %q is sorted%s. %s", sort.Collection, describeSort(&sort.SortRequest), describePush(&sort.Push))
	}
	if shop.Badges != nil {
		say("Badges are written to the shop. %s", describePush(&shop.Badges.Push))
	}
	for _, warning := range shop.Warnings {
		say("Warning: %s", warning)
	}
}

func describeSort(sort *types.SortRequest) (text string) {
	if sort.Board != "" {
		text += fmt.Sprintf(" by the board %q", sort.Board)
	}
	if len(sort.Pins) > 0 {
		text += ", with " + strings.Join(sort.Pins, ", ") + " pinned"
	}
	if sort.LiftNew != "" {
		text += ", with the new products of " + sort.LiftNew + " lifted"
	}
	return text
}

func describePush(push *types.Push) string {
	switch {
	case push.Error != "":
		return "The last attempt has failed: " + push.Error
	case push.Undoing:
		return "That is being undone."
	case push.PushedAt == "":
		return "That has yet to begin."
	}
	return fmt.Sprintf("At %s that changed %s.", shortTime(push.PushedAt), report.Count(push.Changes, "product"))
}
