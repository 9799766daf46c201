//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/sale/audit"
	"github.com/brisk/brisk/internal/sale/entry"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servers"
)

// closing has a server that has been started end with the test.
func closing(t *testing.T) func(*servers.Server, error) *servers.Server {
	return func(server *servers.Server, err error) *servers.Server {
		t.Helper()
		must(t, err)
		t.Cleanup(func() { must(t, server.Close()) })
		return server
	}
}

// runPostgresTool gives one of PostgreSQL's programs some input, and returns its output.
func runPostgresTool(t *testing.T, input, name string, args ...string) string {
	t.Helper()
	var failure strings.Builder
	command := exec.Command(servers.Program(name), args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &failure
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", name, err, &failure)
	}
	return string(output)
}

func runSQL(t *testing.T, url, statements string) string {
	t.Helper()
	return runPostgresTool(t, statements, "psql", "--no-psqlrc", "--quiet", "--tuples-only", "--set", "ON_ERROR_STOP=1", url)
}

// doctorOf returns the exit status and the findings of brisk doctor for a config.
func doctorOf(t *testing.T, config string) (status int, findings string) {
	var output strings.Builder
	status = cli.Run([]string{"doctor", "--config", write(t, t.TempDir()+"/brisk.yaml", config), "--clock", "events"}, nil, &output, &output)
	return status, output.String()
}

func TestTheStartAndDoctorNameADatabaseThatCannotWork(t *testing.T) {
	check := func(t *testing.T, d *deployment, cause string) {
		config := d.on("postgres", "blob")
		output := refusedStart(t, t.TempDir(), config)
		contains(t, output, "--postgres: ", cause)
		status, findings := doctorOf(t, config)
		testenv.Same(t, status, cli.ExitBadInput)
		contains(t, findings, "failed   postgres  ", cause)
	}
	t.Run("another encoding", func(t *testing.T) {
		d := newDeployment(t)
		shared := d.Postgres
		runSQL(t, shared, "CREATE DATABASE "+d.name+" ENCODING 'LATIN1' TEMPLATE template0")
		t.Cleanup(func() { runSQL(t, shared, "DROP DATABASE "+d.name+" WITH (FORCE)") })
		d.Postgres = strings.Replace(shared, "/postgres?", "/"+d.name+"?", 1)
		check(t, d, "the encoding LATIN1")
	})
	t.Run("a transaction pooler", func(t *testing.T) {
		d := newDeployment(t)
		address, _, _ := strings.Cut(strings.TrimPrefix(d.Postgres, "postgres://brisk@"), "/")
		d.Postgres = closing(t)(servers.PgBouncer(testenv.PgBouncer(t), address, "", "pool_mode = transaction",
			"ignore_startup_parameters = "+
				"search_path,idle_in_transaction_session_timeout,tcp_keepalives_idle,tcp_keepalives_interval,tcp_keepalives_count")).URL
		check(t, d, "connection pooler")
	})
}

// movingName stands for a host name: new connections go where it points now, and open ones stay where they are.
func movingName(t *testing.T, target *atomic.Pointer[servers.Server]) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close()) })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_, _ = to.Close(), from.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", target.Load().Address)
			if err != nil {
				_ = client.Close()
				continue
			}
			go pipe(client, server)
			go pipe(server, client)
		}
	}()
	return listener.Addr().String()
}

func TestChaosPostgresFailsOver(t *testing.T) {
	inChaos(t)
	for _, form := range []string{"two hosts", "one name"} {
		t.Run(form, func(t *testing.T) {
			primary := closing(t)(servers.Postgres())
			standby := closing(t)(servers.Standby(primary))
			runSQL(t, primary.URL, "ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()")
			var name atomic.Pointer[servers.Server]
			name.Store(primary)
			hosts := primary.Address + "," + standby.Address
			if form == "one name" {
				hosts = movingName(t, &name)
			}
			d := &deployment{t: t, name: testenv.NewName()}
			d.Postgres = "postgres://brisk@" + hosts + "/postgres?sslmode=disable"
			d.config = "ranking: {every: 1s}\n" + d.on("postgres") + "blob: file://" + t.TempDir()
			all := []*process{d.serve("all"), d.serve("all")}
			all[0].openDrop()
			all[0].buy("before")
			all[0].ok("POST /v1/events", orderLines("before", 10))
			all[1].lists("")
			stopReads := repeatedly(t, 5*time.Millisecond, func() {
				for _, p := range all {
					if status, reply := p.try("GET /v1/rankings/all", ""); status != http.StatusOK {
						t.Errorf("a read fails: %d %s", status, reply)
					}
				}
			})

			// The primary dies, and for a while only the standby answers.
			primary.Kill()
			name.Store(standby)
			for _, p := range all {
				eventually(t, "the probe tells of the standby", func() bool {
					return strings.Contains(p.ok("GET /readyz", ""), `"status":"degraded","faults":["postgres_read_only"]`)
				})
				status, _ := p.try("GET /readyz?strict=true", "")
				testenv.Same(t, []int{status, sum("postgres_up", p)}, []int{http.StatusServiceUnavailable, 0})
				eventually(t, "the log tells of it", func() bool { return strings.Contains(p.stderr.String(), "it is read-only") })
			}
			status, findings := doctorOf(t, d.config)
			contains(t, fmt.Sprint(status, findings), "1ok", "no host of the URL takes writes")

			// The old primary comes back as a standby, and is the URL's first host.
			runSQL(t, standby.URL, "SELECT pg_promote()")
			promoted := time.Now()
			for _, p := range all {
				eventually(t, "the server is ready", func() bool {
					status, _ := p.try("GET /readyz?strict=true", "")
					return status == http.StatusOK
				})
			}
			all[1].buy("after")
			t.Logf("a purchase is made %.1f s after the promotion", time.Since(promoted).Seconds())
			must(t, primary.Follow(standby))
			must(t, primary.Start())
			third := d.serve("all")
			third.buy("later")
			stopReads()

			// A failover that loses nothing is not taken for a restore.
			report := decode[audit.Audit](t, third.ok("GET /v1/sales/drop/audit", ""))
			testenv.Same(t, stockOf(report), []audit.AuditItem{{SKU: "a", Stock: 5, Available: 2, Sold: 3}})
			all[0].ok("POST /v1/events", orderLines("after", 10))
			contains(t, all[1].lists(""), "before9", "after9")
		})
	}
}

// buy takes a shopper through the sale named drop, up to their payment.
func (p *process) buy(user string) {
	p.t.Helper()
	pass := p.passFor(user)
	if status, reply := p.tryAs(pass, "POST /v1/sales/drop/entries", `{"device": "`+user+`", "sku": "a"}`); status != http.StatusOK {
		p.t.Fatal(reply)
	}
	var me entry.Me
	eventually(p.t, user+" has a hold", func() bool {
		status, reply := p.tryAs(pass, "GET /v1/sales/drop/me", "")
		if status == http.StatusOK {
			me = decode[entry.Me](p.t, reply)
		}
		return me.State == entry.Holding
	})
	p.ok("POST /v1/holds/"+me.Hold.ID+"/confirm", `{"payment_id": "`+user+`"}`)
}

// orderLines returns orders for some products whose ids begin with a name, each by enough buyers to be ranked.
func orderLines(name string, products int) (lines string) {
	now := time.Now().UTC().Format(time.RFC3339)
	for i := range 5 * products {
		lines += fmt.Sprintf(`{"order_id": "%s-%d", "product_id": "%s%d", "buyer_id": "b%d", "units": %d, "ts": %q}`+"\n",
			name, i, name, i%products, i, 1+i%products, now)
	}
	return lines
}
