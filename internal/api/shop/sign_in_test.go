package shop_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

func TestTheConnectedShopTellsTheAgeOfAMailboxsAccount(t *testing.T) {
	onBoth(t, func(t *testing.T, c *connected) {
		server := testenv.StartMailpit(t)
		c.Start(month, apitest.MailSettings(server.URL))
		c.store.Customers = map[string]time.Time{
			"old@example.com": c.Now().Add(-31 * apitest.Day), "new@example.com": c.Now().Add(-29 * apitest.Day),
		}
		c.connect()
		d := c.Sale("drop", 1, `"sign_in": "email"`)
		d.SignIn(server, "old+drop@example.com").Want(t)
		d.SignIn(server, "new@example.com").Refused(t, http.StatusForbidden, "account_too_new")
		d.SignIn(server, "stranger@example.com").Refused(t, http.StatusForbidden, "account_too_new")

		d.AskForLink("private@example.com").Want(t)
		c.SendMail()
		code := server.Await("private@example.com", "Sign in").Code()
		c.site.Close()
		d.Redeem(code, "phone").Refused(t, http.StatusServiceUnavailable, "unavailable")
		testenv.Same(t, strings.Contains(c.Logs.String(), "private"), false)
		d.Put(`"min_account_age": "0s"`).Want(t)
		d.AdmitByLink("laptop", code).Want(t)
	})
}
