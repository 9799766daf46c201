//go:build unix

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brisk/brisk/internal/input/typed"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakeregistry"
)

// produceWritten sends messages to the deployment's topic.
func (d *deployment) produceWritten(messages ...fakeregistry.Message) {
	client, err := kgo.NewClient(kgo.SeedBrokers(d.Kafka), kgo.DefaultProduceTopic(d.name))
	must(d.t, err)
	defer client.Close()
	for _, m := range messages {
		record := &kgo.Record{Value: m.Value}
		if len(m.Header) > 0 {
			record.Headers = []kgo.RecordHeader{{Key: typed.IDHeader, Value: m.Header}}
		}
		must(d.t, client.ProduceSync(d.t.Context(), record).FirstErr())
	}
}

func TestTypedMessagesWaitForTheRegistryAndThenCountAsTheirTwins(t *testing.T) {
	t.Parallel()
	d, folder := newDeployment(t), t.TempDir()
	d.createTopic("", nil)
	written := fakeregistry.Messages(t)
	var good []fakeregistry.Message
	var twins strings.Builder
	for _, name := range []string{
		"avro order with a header", "avro newer order", "protobuf order", "protobuf guest's line", "json sale",
		"protobuf nested cancel with a header",
	} {
		good = append(good, written[name])
		twins.WriteString(string(written[name].Twin) + "\n")
	}
	d.produceWritten(good...)
	doctor := func(config string) string { return outputOn(t, config, "doctor", "--messages", "0") }
	isWaiting := func(p *process) func() bool { return func() bool { return sum("topic_failing", p) == 1 } }

	contains(t, outputOn(t, allTime+d.on("topic: "+d.name), "doctor", "--messages", "6"), "set kafka.registry.url")

	registry := fakeregistry.Start(t)
	registry.Status.Store(http.StatusUnauthorized)
	config := allTime + d.on("topic: "+d.name+", registry: {url: '"+registry.URL+"', skip_schemas: [999]}")
	p := serveIn(t, folder, config)
	eventually(t, "messages wait for the registry", isWaiting(p))
	contains(t, doctor(config), "failed", "the registry refuses Brisk with status 401")
	registry.Status.Store(http.StatusNotFound)
	contains(t, doctor(config), d.name+"/0/0 waits for its schema", "the registry does not have it")
	testenv.Same(t, sum("topic_messages_total", p), 0)
	testenv.Same(t, sum("topic_lag_messages", p), 6)

	registry.Status.Store(0)
	eventually(t, "all are read", func() bool { return sum("topic_messages_total", p) == 6 })
	testenv.Same(t, sum("topic_failing", p)+sum("topic_dead_letters_total", p), 0)
	eventually(t, "the log says so", func() bool { return strings.Contains(p.stderr.String(), "is being read again") })
	twin := serveIn(t, t.TempDir(), allTime)
	twin.ok("POST /v1/events", twins.String())
	testenv.Same(t, p.lists(""), twin.lists(""))
	contains(t, p.lists(""), "mug", "pot", "jar")
	contains(t, outputOn(t, config, "doctor", "--messages", "1"), "the schema registry answers", `cancel of order "4"`)

	d.produceWritten(written["avro unknown refund"], fakeregistry.Message{Value: []byte("\x00\x00\x00\x03\xe7\x02")})
	eventually(t, "two are dead letters", func() bool { return sum("topic_dead_letters_total", p) == 2 })
	contains(t, outputOn(t, config, "dead-letters"), "type RefundIssued is not", "schema 999, which is in")
	contains(t, outputOn(t, config, "dead-letters", "--messages"),
		`"type":"RefundIssued"`, `"sku":"mug"`, "1 message cannot be printed as JSON")
}
