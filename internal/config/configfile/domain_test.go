package configfile

import (
	"fmt"
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

func TestADomainChangesOnlyWhatIsNotGiven(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{
		"":                             ":443 https://a.example http://127.0.0.1:8080",
		"listen: ':8443'":              ":8443 https://a.example http://127.0.0.1:8080",
		"public_url: https://b.test":   ":443 https://b.test http://127.0.0.1:8080",
		"admin_listen: 127.0.0.1:9000": ":443 https://a.example http://127.0.0.1:9000",
		"admin_listen: ':9000'":        ":443 https://a.example http://127.0.0.1:8080",
	} {
		fromFile, err := load(t, text+"\ndomain: a.example")
		testenv.Must(t, err)
		fromFlag, err := load(t, text)
		testenv.Must(t, err)
		testenv.Must(t, Set(fromFlag, "domain", "a.example"))
		testenv.Same(t, fromFlag, fromFile)
		testenv.Same(t, fmt.Sprint(fromFile.Listen, " ", fromFile.Sales.Mail.PublicURL, " ", fromFile.AdminURL()), want)
		testenv.Must(t, fromFile.Check())
	}
}

func TestNamesAreTakenAsPeopleWriteThem(t *testing.T) {
	t.Chdir(t.TempDir())
	s, err := load(t, "domain: [Brisk.Shop.Example., 'https://brisk.shop.example/', bücher.example]")
	testenv.Must(t, err)
	testenv.Same(t, s.ACME.Domains, []string{"brisk.shop.example", "xn--bcher-kva.example"})
}

func TestPortsAndNamesThatCannotWorkAreRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	const domain = "domain: a.example\n"
	for text, want := range map[string]string{
		"domain: localhost":                                            "is not a public name",
		"domain: 192.0.2.1":                                            "is not a public name",
		"domain: '*.a.example'":                                        "is not a public name",
		"domain: a.example:443":                                        "is not a public name",
		"domain: a.example/../b":                                       "is not a public name",
		"domain: a..example":                                           "is not a public name",
		"domain: a,b,c,d,e,f,g,h,i,j,k":                                "limit of 10",
		"local_listen: ':8080'":                                        "this machine alone",
		"acme: {url: 'http://a.example'}":                              "begins with https://",
		"acme: {email: nobody}":                                        "acme.email",
		"admin_listen: ':8080'":                                        "another port than listen",
		domain + "tls: {cert: a, key: b}":                              "remove one of the two",
		domain + "listen: 127.0.0.1:8080":                              "remove listen",
		domain + "admin_listen: ':8080'":                               "another port than local_listen",
		domain + "postgres: {url: 'postgres://db/a'}\nblob: file:///a": "for a single server",
	} {
		s, err := load(t, text)
		if err == nil {
			err = s.Check()
		}
		testenv.Contains(t, fmt.Sprint(text, ": ", err), want)
	}
}
