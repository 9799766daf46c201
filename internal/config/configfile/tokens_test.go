package configfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/testenv"
)

func TestTokensHaveNamesInTheFileAndInTheEnvironment(t *testing.T) {
	path := filepath.Join(t.TempDir(), "brisk.yaml")
	testenv.Must(t, os.WriteFile(path, []byte(`
tokens:
  admin:
    - name: Zoë Ng
      token: 0012
    - plain
  read: {name: grafana, token: "with,comma"}
  ingest: {name: shop, token: replaced}
  checkout: plain
`), 0o600))
	s, err := LoadServer(path, []string{"BRISK_INGEST_TOKEN=[old, {name: shop, token: new}]"})
	testenv.Must(t, err)
	testenv.Same(t, s.API.Tokens, map[config.Scope][]string{
		config.ScopeAdmin: {"0012", "plain"}, config.ScopeRead: {"with,comma"},
		config.ScopeIngest: {"old", "new"}, config.ScopeCheckout: {"plain"},
	})
	testenv.Same(t, s.API.TokenNames, map[config.Scope][]string{
		config.ScopeAdmin: {"Zoë Ng", ""}, config.ScopeRead: {"grafana"},
		config.ScopeIngest: {"", "shop"}, config.ScopeCheckout: {""},
	})
}

func TestFaultyTokensAreRefusedWithoutBeingShown(t *testing.T) {
	for text, want := range map[string]string{
		"[{name: ann, token: SECRET}, {name: Ann, token: b}]": "token 1 of tokens.admin and token 2 of tokens.admin have the same name",
		"[{name: ann, token: SECRET}, SECRET]":                "are the same",
		"{name: ann, token: SECRET-read}":                     "token 1 of tokens.read and token 1 of tokens.admin are the same",
		"{name: SECRET, token: SECRET}":                       "is a token",
		"{name: ann, token:SECRET}":                           "a space after each colon",
		"{ann: SECRET}":                                       "{name: ann, token: a-secret}",
		"{name: a, token: b, token: SECRET}":                  "{name: ann, token: a-secret}",
		"{name: ann, token: [SECRET]}":                        "{name: ann, token: a-secret}",
		"{name: a, token: b}, {name: c, token: SECRET}":       "[ ]",
		"{name: ann, token: SECRET too}":                      "without spaces",
		"{name: ann, token: }":                                "empty",
		`{name: "a\nb", token: SECRET}`:                       "one line",
		"{name: , token: SECRET}":                             "one line",
	} {
		_, err := LoadServer("", []string{"BRISK_ADMIN_TOKEN=" + text, "BRISK_READ_TOKEN=SECRET-read"})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}

func FuzzAcceptedTokensAreNeverEmpty(f *testing.F) {
	for _, text := range []string{"a, b", "[a, {name: b, token: c}]", "[&x {name: a, token: b}, *x]", "&x [*x]", "{}"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := LoadServer("", []string{"BRISK_ADMIN_TOKEN=" + text})
		if err != nil {
			return
		}
		for _, secret := range s.API.Tokens[config.ScopeAdmin] {
			if _, err := token(secret); err != nil || secret == "" {
				t.Errorf("%q gives the token %q", text, secret)
			}
		}
	})
}
