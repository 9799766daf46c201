package registry

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/brisk/brisk/internal/base/login"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/testenv"
)

func open(t *testing.T, settings config.Kafka) *Client {
	client, err := Open(&settings)
	testenv.Must(t, err)
	return client
}

func serve(t *testing.T, handle http.HandlerFunc) *Client {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return open(t, config.Kafka{Registry: config.Registry{URL: server.URL + "/api/"}})
}

func referring(subject string, versions ...int) string {
	var references []string
	for _, version := range versions {
		reference := fmt.Sprintf(`{"name": "v%d", "subject": %q, "version": %[1]d}`, version, subject)
		references = append(references, reference)
	}
	return `{"schema": "text", "references": [` + strings.Join(references, ",") + "]}"
}

func TestImportsComeOnceAndAfterTheirOwn(t *testing.T) {
	const subject, versions = "shop/a b.proto", "/api/subjects/shop%2Fa%20b.proto/versions/"
	replies := map[string]string{
		"/api/schemas/ids/7":        referring(subject, 1, 2),
		versions + "1?deleted=true": referring(subject, 3),
		versions + "2?deleted=true": referring(subject, 3, 1),
		versions + "3?deleted=true": referring(subject),
	}
	client := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, replies[r.RequestURI]) })
	schema, err := client.Fetch(t.Context(), "7")
	testenv.Must(t, err)
	testenv.Same(t, schema.Imports, []Import{{"v3", "text"}, {"v1", "text"}, {"v2", "text"}})
}

func TestLimits(t *testing.T) {
	for name, handle := range map[string]http.HandlerFunc{
		"an endless chain": func(w http.ResponseWriter, r *http.Request) {
			version, _ := strconv.Atoi(path.Base(r.URL.Path))
			fmt.Fprint(w, referring("s", version+1))
		},
		"a large schema": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"schema": "%s"}`, strings.Repeat("a", MaxBytes))
		},
	} {
		if _, err := serve(t, handle).Fetch(t.Context(), "1"); !errors.Is(err, ErrOverLimit) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestOnlyTheRegistrysOwn404MeansThatASchemaIsMissing(t *testing.T) {
	testenv.Contains(t, fmt.Sprint(serve(t, http.NotFound).Check(t.Context())), "check kafka.registry.url")
}

func TestARegistryThatHangsDoesNotHoldUpAStop(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	client := serve(t, func(_ http.ResponseWriter, r *http.Request) { stop(); <-r.Context().Done() })
	testenv.Same(t, errors.Is(client.Check(ctx), context.Canceled), true)
}

func TestCredentialsAndAPrivateCA(t *testing.T) {
	var tokens atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/token":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"access_token": "t%d", "expires_in": 3600}`, tokens.Add(1))
		case user+":"+password == "ann:secret",
			r.Header.Get("Authorization") == "Bearer t2" && r.Header.Get("Target-Sr-Cluster") == "lsrc-1":
			fmt.Fprint(w, referring(""))
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	ca := t.TempDir() + "/ca.pem"
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	testenv.Must(t, os.WriteFile(ca, certificate, 0o600))
	clientWith := func(r config.Registry) *Client {
		r.URL, r.Headers = server.URL, map[string]string{"target-sr-cluster": "lsrc-1"}
		return open(t, config.Kafka{Registry: r, OAuth: login.OAuth{TokenURL: server.URL + "/token", CA: ca}})
	}
	check := func(r config.Registry) string { return fmt.Sprint(clientWith(r).Check(t.Context())) }

	testenv.Same(t, check(config.Registry{CA: ca, User: "ann", Password: "secret"}), "<nil>")
	testenv.Same(t, check(config.Registry{CA: ca, Token: "t2"}), "<nil>")
	testenv.Contains(t, check(config.Registry{CA: ca, User: "ann", Password: "guess"}), "status 401")
	testenv.Contains(t, check(config.Registry{Token: "t2"}), "kafka.registry.ca", "certificate")

	// The first token is refused, so another is fetched.
	client := clientWith(config.Registry{CA: ca, UsesOAuth: true})
	testenv.Contains(t, fmt.Sprint(client.Check(t.Context())), "status 401")
	testenv.Must(t, client.Check(t.Context()))
}
