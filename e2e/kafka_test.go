//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brisk/brisk/internal/cli"
	"github.com/brisk/brisk/internal/storage/kafka"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servers"
)

func (d *deployment) kafkaAdmin() *kadm.Client {
	client, err := kgo.NewClient(kgo.SeedBrokers(strings.Split(d.Kafka, ",")...))
	must(d.t, err)
	d.t.Cleanup(client.Close)
	return kadm.NewClient(client)
}

// createTopic makes one of a single partition, whose name begins with the deployment's.
func (d *deployment) createTopic(suffix string, config map[string]*string) {
	_, err := d.kafkaAdmin().CreateTopic(d.t.Context(), 1, 1, config, d.name+suffix)
	must(d.t, err)
}

// outputOn runs a command on a config, whether or not it fails.
func outputOn(t *testing.T, config string, args ...string) string {
	var output strings.Builder
	cli.Run(append(args, "--config", write(t, t.TempDir()+"/brisk.yaml", config)), nil, &output, &output)
	return output.String()
}

const allTime = "ranking: {every: 0s, gate: {max_shift: 1}, boards: {default: {window: all}}}\n"

func saleOf(order int, product string) string {
	return fmt.Sprintf(`{"order_id": %d, "product_id": %q, "units": 1, "ts": "2026-10-10T10:00:00Z"}`+"\n",
		order, product)
}

func TestAClusterWorksWithinASmallCapOnMessages(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	d.createTopic("", nil)
	d.createTopic(".events", map[string]*string{
		"max.message.bytes": new("20000"), "unclean.leader.election.enable": new("true"),
	})
	d.config = allTime + d.on("postgres", "blob", "partitions: 1, topic: "+d.name)
	contains(t, outputOn(t, d.config, "doctor", "--messages", "0"),
		"allows unclean leader elections", "takes messages of 20000 bytes")
	p := d.serve("all")

	var many, items strings.Builder
	for i := range 5000 {
		many.WriteString(saleOf(i*7919, "many"))
		fmt.Fprintf(&items, `,{"product_id": "item %d", "units": 1}`, i)
	}
	p.ok("POST /v1/events", many.String())
	huge := `{"type": "order", "order_id": "huge", "version": 1, "status": "placed", "ts": "2026-10-10T10:00:00Z", ` +
		`"items": [` + items.String()[1:] + "]}\n"
	status, reply := p.try("POST /v1/events", huge)
	contains(t, fmt.Sprint(status, reply), "422", "raise max.message.bytes")

	d.produce(saleOf(1, "before") + huge + saleOf(2, "after"))
	eventually(t, "the topic is read", func() bool { return sum("topic_messages_total", p) == 3 })
	contains(t, p.lists(""), "many", ",5000", "before", "after")
	contains(t, outputOn(t, d.config, "dead-letters"),
		d.name+"/0/1  one order or product needs more than the 20000 bytes")
	testenv.Same(t, strings.Contains(outputOn(t, d.config, "doctor", "--messages", "0"), "unclean"), false)
}

func TestADeadLetterHasNoBuyerAndItsMessageCanBeMended(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	d.createTopic("", nil)
	config := allTime + d.on("topic: "+d.name)
	p := serveIn(t, t.TempDir(), config)
	const bad = `ann@example.com|{"order_id": 1, "buyer_id": "ann@example.com", ` +
		`"product_id": "mug", "units": 2, "ts": "ann@example.com"}`
	d.kcat(bad, "-P", "-t", d.name, "-K", "|", "-H", "customer=ann@example.com", "-H", "ce_id=e1")
	eventually(t, "there is a dead letter", func() bool { return sum("topic_dead_letters_total", p) == 1 })

	letter := d.kcat("", "-C", "-t", d.name+".dead-letters", "-c", "1", "-f", "%k %s %h")
	contains(t, letter, "brisk_source="+d.name+"/0/0", `brisk_reason="ts" `)
	testenv.Same(t, strings.Contains(letter, "ann@"), false)

	message := outputOn(t, config, "dead-letters", "--messages")
	contains(t, message, `{"specversion":"1.0","id":"e1","data":{`, `"buyer_id": "ann@example.com"`)
	d.produce(strings.Replace(message, `"ts": "ann@example.com"`, `"ts": "2026-10-10T10:00:00Z"`, 1))
	eventually(t, "the mended message is read", func() bool { return sum("topic_messages_total", p) == 2 })
	contains(t, p.lists(""), "mug")
}

func TestMessagesThatExpireUnreadAreReported(t *testing.T) {
	t.Parallel()
	d, folder := newDeployment(t), t.TempDir()
	d.createTopic("", nil)
	config := allTime + d.on("topic: "+d.name)
	p := serveIn(t, folder, config)
	d.produce("not JSON")
	eventually(t, "the topic is read", func() bool { return sum("topic_messages_total", p) == 1 })
	p.stop()

	d.produce(saleOf(1, "lost") + saleOf(2, "lost") + saleOf(3, "kept"))
	var before kadm.Offsets
	before.AddOffset(d.name, 0, 3, -1)
	_, err := d.kafkaAdmin().DeleteRecords(t.Context(), before)
	must(t, err)
	const loss = "the messages at offsets 1 to 2 of partition 0 have expired unread"
	contains(t, outputOn(t, config, "doctor", "--messages", "0"), "failed   kafka     in "+d.name+", "+loss)

	p = serveIn(t, folder, config)
	eventually(t, "the rest is read", func() bool { return sum("topic_messages_total", p) == 1 })
	testenv.Same(t, sum("topic_expired_messages_total", p), 2)
	contains(t, outputOn(t, config, "doctor", "--messages", "0"), "has lost messages 1 time", loss)
	contains(t, outputOn(t, config, "dead-letters", "--messages"), "no longer has 1 message")
}

func TestDoctorSaysWhatATopicsReplicasRisk(t *testing.T) {
	for name, c := range map[string]struct {
		replicas, inSync int
		needed, want     string
	}{
		"three, of which two must have it": {3, 3, "2", ""},
		"one":                              {1, 1, "1", "lost with its disk"},
		"two, of which both must have it":  {2, 2, "2", "refuses all events; set its min.insync.replicas to 1"},
		"two, of which one must have it":   {2, 2, "1", "on one disk only"},
		"three, of which one must have it": {3, 3, "1", "what only one broker has"},
		"one of three away":                {3, 2, "2", "only 2 of its 3 replicas in sync"},
		"two of three away":                {3, 1, "2", "refuses events now"},
	} {
		t.Run(name, func(t *testing.T) {
			var e cli.Examination
			topic := &kafka.Topic{
				Replicas: c.replicas, InSync: c.inSync, Config: map[string]string{"min.insync.replicas": c.needed},
			}
			e.CheckReplication("events", topic, c.replicas)
			contains(t, fmt.Sprint(e.Findings), c.want)
			testenv.Same(t, len(e.Findings) == 0, c.want == "")
		})
	}
}

func TestDoctorSaysWhatAValkeyUserMayNotRun(t *testing.T) {
	testenv.SharedServers(t)
	server, err := servers.Valkey("user limited on >secret ~* &* +@all -@dangerous")
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	contains(t, brisk(t, "doctor", "--valkey", "valkey://limited:secret@"+server.Address), "allow +role", "allow +info")
}

func TestAHungObjectStorageDoesNotHoldUpAStop(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	_, endpoint, _ := strings.Cut(d.S3, "endpoint=")
	target, err := url.Parse(endpoint)
	must(t, err)
	var hangs, hasHung atomic.Bool
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !hangs.Load() {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, request)
			return
		}
		hasHung.Store(true)
		_, _ = io.Copy(io.Discard, request.Body) // only then does the context notice the client's leaving
		<-request.Context().Done()
	}))
	t.Cleanup(proxy.Close)
	d.S3 = strings.Replace(d.S3, endpoint, proxy.URL, 1)
	p := serveIn(t, t.TempDir(), allTime+d.on("blob"))
	hangs.Store(true)
	p.ok("POST /v1/events", saleOf(1, "mug"))
	eventually(t, "the event is counted", func() bool { return sum("log_lag_bytes", p) == 0 })
	// A run has to write a file.
	var asking sync.WaitGroup
	defer asking.Wait()
	asking.Go(func() { p.try("POST /v1/runs", "") })
	eventually(t, "a call hangs", hasHung.Load)
	p.stop()
	contains(t, p.stderr.String(), "no last checkpoint", "the server is stopping")
}
