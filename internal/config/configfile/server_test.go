package configfile

import (
	"errors"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/testenv"
)

func load(t testing.TB, text string, environment ...string) (*config.Server, error) {
	if err := os.WriteFile("brisk.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return LoadServer("brisk.yaml", environment)
}

func TestTheTemplateChangesNothingAndEachLineOfItWorks(t *testing.T) {
	t.Chdir(t.TempDir())
	usual, _ := LoadServer("", nil)
	if s, err := load(t, Template()); err != nil || !reflect.DeepEqual(s, usual) {
		t.Errorf("got %+v, %v; want %+v", s, err, usual)
	}
	testenv.Must(t, errors.Join(os.WriteFile("logo.svg", []byte("<svg/>"), 0o600), os.WriteFile("shop.css", nil, 0o600)))
	s, err := load(t, regexp.MustCompile(`#(\w+: )`).ReplaceAllString(Template(), "$1"))
	if err != nil || s.TLSKey != "key.pem" || len(s.API.Tokens[config.ScopeIngest]) != 2 || len(s.Ranking.Boards["month"].Rates) != 2 {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestTheEnvironmentOverridesTheFile(t *testing.T) {
	t.Chdir(t.TempDir())
	s, err := load(t, "\ufeffranking:\r\n  every: 5m\r\n  rates: {eur: 2}\r\ntokens: {admin: one}\r\n",
		"BRISK_RANKING_EVERY=2d", "BRISK_ADMIN_TOKEN=two, three", "BRISK_RANKING_BOARDS={week: {window: 7d}}", "BRISK_READ_TOKEN=",
		"BRISK_SERVICE_HOST=ignored")
	if err != nil || s.Ranking.Every != 48*time.Hour ||
		!reflect.DeepEqual(s.API.Tokens, map[config.Scope][]string{config.ScopeAdmin: {"two", "three"}}) ||
		len(s.Ranking.Boards["week"].Rates) != 1 {
		t.Errorf("got %+v, %v", s, err)
	}
	if _, err := load(t, "", "BRISK_RANKING_EVRY=1s"); err == nil {
		t.Error("a misspelt variable is taken")
	}
}

var faultyConfigs = map[string]string{
	"sales: {keys: new, secret}":                "line 1: there is no such setting",
	"catalog: {products: a, secret}":            "line 1: there is no such setting",
	"pages: {logo: 'https://a.example/a.png'}":  "pages.logo: takes a file on this machine",
	"pages: {css: none.css}":                    "pages.css: open none.css",
	"pages: {accent: 'red; x'}":                 "pages.accent",
	"pages: {language: '<b>'}":                  "is not a language",
	"pages: {strings: {sold_out: a}}":           "sold_out",
	"\npublic_counts: true":                     "line 2: there is no setting \"public_counts\"; write it as ranking.public_counts",
	"ranking:\n  window: 7d":                    "line 2: there is no setting \"ranking.window\"; it is a rule",
	"ranking:\n  every: 10":                     "line 2: ranking.every: \"10\" is not a span",
	"ranking:\n  every:\n":                      "line 2: ranking.every: has no value",
	"ranking:\n  gate: 5":                       "line 2: expected settings",
	"ranking:\n  boards:\n    a: {decay: 2}":    "line 3: decay",
	"ranking:\n  boards: {}":                    "line 2: ranking.boards takes 1 to 32",
	"data: a\ndata: b":                          "line 2",
	"data: a\n---\nlisten: ':1'":                "line 2: a second document",
	"ranking:\n\tevery: 1m":                     "line 2",
	"cors: {origins: [shop.example]}":           "is not an origin",
	"tokens: {read: [\"\"]}":                    "has an empty value",
	"tokens: {read: a secret}":                  "without spaces",
	"tls: {cert: a.pem}":                        "set both",
	"catalog: {products: 'ftp://x/a?k=secret'}": "neither a path nor a URL",
}

func TestFaultsNameTheirLineAndNoSecret(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range faultyConfigs {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func FuzzServer(f *testing.F) {
	for text := range faultyConfigs {
		f.Add(text)
	}
	f.Add("ranking: {boards: {a: &a {window: 1d}, b: {<<: *a}}, regions: [DE]}")
	f.Fuzz(func(t *testing.T, text string) {
		usual, _ := LoadServer("", nil)
		s := &loader{Server: *usual}
		if s.parse([]byte(text)) == nil && (len(s.Ranking.Boards) == 0 || s.Ranking.CheckpointEvery <= 0) {
			t.Errorf("%q gives %+v", text, s)
		}
	})
}
