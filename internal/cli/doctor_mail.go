package cli

import (
	"context"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/mail"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/sale/notify"
)

// checkMail signs in to the mail server, and asks the running server what has become of its mail.
func (e *Examination) checkMail(ctx context.Context, server *client.Client) {
	settings := &e.settings.Sales.Mail
	checking, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if err := mail.Check(checking, settings); err != nil {
		e.say(broken, "%v", err)
	} else {
		e.say(fine, "%s takes mail from %s, with %s", settings.Server.Host, settings.From.Address, settings.Server.Encryption)
	}
	e.warnIf(settings.Server.Encryption == config.Unencrypted && !settings.Server.IsLoopback(),
		"mail leaves this machine unencrypted, and its links sign people in; remove ?tls=off from mail.url")
	e.warnIf(settings.PublicURL == "", "without public_url, only a sale with a room_url can send mail")
	if server == nil {
		e.say(fine, "no running server is asked about its mail, since there is no token; to have that, set BRISK_TOKEN")
		return
	}
	var status notify.MailStatus
	if err := ask(ctx, server, "/v1/mail", &status); err != nil {
		e.say(risky, "the running server cannot be asked about its mail: %v", err)
		return
	}
	e.say(fine, "the outbox has %s to send", report.Count(status.Pending, "mail"))
	e.warnIf(!status.IsSet, "the running server has no mail.url; send it SIGHUP, or start it again")
	e.warnIf(status.Delayed != "", "mail is held up: %s", status.Delayed)
	e.warnIf(status.Failed > 0, "%s not sent in the last 30 days; the newest: %s",
		report.Count(status.Failed, "mail"), status.GivenUp)
}
