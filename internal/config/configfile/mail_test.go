package configfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

func TestAMailURLAsksForTLSOffThisMachineAndIsNeverQuoted(t *testing.T) {
	for url, want := range map[string]string{
		"smtp://mail.example":                           "{mail.example 587   STARTTLS}",
		"smtp://a@shop.example:hush%2F@mail.example:25": "{mail.example 25 a@shop.example hush/ STARTTLS}",
		"smtps://u:hush@mail.example":                   "{mail.example 465 u hush TLS}",
		"smtp://u:hush@mail.example:465":                "{mail.example 465 u hush TLS}",
		"smtp://u:hush@127.0.0.1:1025":                  "{127.0.0.1 1025 u hush no encryption}",
		"smtp://relay:25?tls=off":                       "{relay 25   no encryption}",
		"smtp://u:hush@mail.example?tls=off":            "unencrypted",
		"smtp://u:hush@mail.example?secure=1":           "unknown option",
		"smtp://u:12/hush@mail.example":                 "/ as %2F",
		"smtp://u:hush#@mail.example":                   "# as %23",
		"smtp://hush@mail.example":                      "together with a password",
		"smtp://u:hush@mail.example:0":                  "port",
		"https://u:hush@mail.example":                   "takes a URL",
	} {
		settings, err := LoadServer("", []string{"BRISK_MAIL_URL=" + url, "BRISK_MAIL_FROM=drops@shop.example"})
		if err == nil {
			testenv.Same(t, fmt.Sprint(settings.Sales.Mail.Server), want)
		} else if strings.Contains(err.Error(), "hush") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", url, err, want)
		}
	}
	_, err := LoadServer("", []string{"BRISK_MAIL_URL=smtp://mail.example"})
	testenv.Contains(t, fmt.Sprint(err), "go together")
}
