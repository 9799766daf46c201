package cli

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/config"
)

// expiryWarning is how long before a certificate's end the alert fires too.
const expiryWarning = 7 * 24 * time.Hour

// checkHTTPS asks the running server about its certificates. It may have a domain from a flag that doctor lacks.
func (e *Examination) checkHTTPS(ctx context.Context, server *client.Client) {
	settings := e.settings
	e.warnIf(settings.AdminListen != "" && !config.IsLoopback(settings.AdminListen) && !settings.HasTLS(),
		"other machines reach admin_listen without HTTPS, so tokens cross the network in the clear; "+
			"set tls.cert and tls.key, or keep it to a network that you trust")
	var metrics strings.Builder
	if err := ask(ctx, server, "/metrics", &metrics); err != nil {
		e.warnIf(settings.HasTLS(), "the running server cannot be asked about its certificate: %v", err)
		return
	}
	seconds, hasTLS := gauge(metrics.String(), "brisk_certificate_expiry_timestamp_seconds")
	failing, _ := gauge(metrics.String(), "brisk_certificate_failing")
	expiry := time.Unix(int64(seconds), 0).UTC()
	const remedy = "with domain, the server's log says why; with tls.cert, replace the files and send SIGHUP"
	switch when := expiry.Format("2006-01-02 15:04 MST"); {
	case !hasTLS:
		e.warnIf(settings.HasTLS(), "the running server has no HTTPS; start it again with these settings")
	case seconds == 0 && failing == 0:
		e.say(risky, "a certificate is on order; ask again in a minute")
	case seconds == 0:
		e.say(broken, "the server cannot get a certificate, so browsers cannot reach it; its log says why")
	case time.Now().After(expiry):
		e.say(broken, "the certificate ended at %s; %s", when, remedy)
	case failing != 0 || time.Until(expiry) < expiryWarning:
		e.say(risky, "the certificate ends at %s, and has not been renewed; %s", when, remedy)
	default:
		e.say(fine, "the certificate is good until %s", when)
	}
}

// gauge returns the value of a series without labels.
func gauge(metrics, name string) (value float64, isThere bool) {
	_, rest, _ := strings.Cut(metrics, "\n"+name+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil
}
