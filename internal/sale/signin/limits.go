package signin

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/mail/mailbox"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/ledger"
)

const (
	// A mailbox gets so many links in a minute and in a day, over all sales.
	linksAMinute, linksADay = 2, 10
	// One network gets this many times the sale's ip_limit of links in a minute, however hard it works.
	networkFactor = 20
)

func limitKey(parts ...string) string { return "sign-in\x00" + strings.Join(parts, "\x00") }

// isPlain reports whether an address has no +tag. Tagged ones have a limit of their own, since a mailbox may not take
// their mail, and its owner would then be left without any link.
func isPlain(address string) bool { return !strings.Contains(address[1:], "+") }

// checkRates counts a request in each of the limits of a minute. The narrowest come first, so that a caller who is
// refused has used up nothing of the total.
func (a *applicant) checkRates(ctx context.Context) error {
	mailboxKey := limitKey("mailbox", a.mailbox.ID, strconv.FormatBool(isPlain(a.mailbox.Address)))
	for _, limit := range []struct {
		key, whose string
		most       int
	}{
		{limitKey("links", guard.Network(a.caller.Address)), "from this network", networkFactor * a.rules.IPLimit},
		{mailboxKey, "for this mailbox", linksAMinute},
		{limitKey("all"), "in all", a.policy.Mail.MaxSignIns},
	} {
		if limit.most == 0 {
			continue
		}
		wait, err := a.sales.Stores.Limiter.Add(ctx, limit.key, "", limit.most, a.at)
		if err != nil {
			return err
		}
		if wait > 0 {
			return refusal.After(wait, refusal.TooManyMails,
				"%d links have been asked for %s within a minute; wait, and try again", limit.most, limit.whose)
		}
	}
	return nil
}

// checkDay refuses a mailbox that has had its links for the day. It always lets a sale's first link to an address
// without a +tag through. A stranger could otherwise lock the owner out, with links to other sales, or to tags that
// the mailbox does not take.
func checkDay(sale string, to mailbox.Mailbox, earlier []ledger.SignIn, now order.Time) error {
	earlier = slices.DeleteFunc(earlier, func(s ledger.SignIn) bool { return s.ExpiresAt() <= now })
	hasHadPlain := slices.ContainsFunc(earlier, func(s ledger.SignIn) bool { return s.Sale == sale && isPlain(s.Address) })
	if len(earlier) < linksADay || isPlain(to.Address) && !hasHadPlain {
		return nil
	}
	wait := time.Duration(earlier[len(earlier)-linksADay].ExpiresAt()-now) * time.Millisecond
	return refusal.After(wait, refusal.TooManyMails,
		"this mailbox has been sent %d links within a day; use one of those, or wait", linksADay)
}
