package login

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/testenv"
)

func TestATokenIsRenewedEarlyAndOutlastsAnOutage(t *testing.T) {
	var issued, status atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if status.Load() != 0 {
			w.WriteHeader(int(status.Load()))
			fmt.Fprint(w, `{"error": "invalid_client", "error_description": "hush is wrong"}`)
			return
		}
		fmt.Fprintf(w, `{"access_token": "%s %d", "expires_in": 3600}`, r.FormValue("scope"), issued.Add(1))
	}))
	defer server.Close()
	tokens, err := NewTokens("", OAuth{TokenURL: server.URL, ClientID: "brisk", ClientSecret: "hush", Scope: "kafka"})
	testenv.Must(t, err)
	start := time.Now()
	for _, step := range []struct {
		minute time.Duration
		status int32
		want   string
	}{
		{0, 0, "kafka 1"}, {29, 0, "kafka 1"}, {31, 0, "kafka 2"}, {70, 503, "kafka 2"},
		{92, 503, "answers with status 503"},
		{93, 401, `refuses the client, with status 401 and error "invalid_client"`},
		{94, 0, "kafka 3"},
	} {
		tokens.now = func() time.Time { return start.Add(step.minute * time.Minute) }
		status.Store(step.status)
		got := fmt.Sprint(tokens.Get(t.Context()))
		if !strings.Contains(got, step.want) || strings.Contains(got, "hush") {
			t.Errorf("minute %d gives %s, and not %s", step.minute, got, step.want)
		}
	}
}
