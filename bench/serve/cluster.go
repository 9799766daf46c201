//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servers"
)

const (
	kafkaLines     = 2_000_000
	valkeyShoppers = 200_000
)

// kafka measures one server with all roles, on stores that share its cores, beside one on embedded stores.
func (b *bench) kafka(s *shop) (err error) {
	fmt.Println("Lines through Kafka")
	stores, err := startStores()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stores.Close()) }()
	names := []string{"Embedded, over HTTP", "Cluster, over HTTP", "Cluster, from the shop's topic"}
	rates, err := b.alternate("lines/s", names, func(index int) (float64, error) {
		defer b.stopAll()
		if index == 0 {
			return b.ingestBrisk(s, s.popular, kafkaLines, batchLines, connections)
		}
		return b.ingestCluster(s, stores.Addresses(), index == 2)
	})
	if err == nil {
		fmt.Printf("  The cluster is %.2f× the embedded server over HTTP, and %.2f× from the topic\n", rates[1]/rates[0],
			rates[2]/rates[0])
	}
	return err
}

// topicDelays times the way from the shop's topic to a public rank, in a cluster of two servers. One counts and ranks,
// and the other fetches its runs and answers.
func (b *bench) topicDelays(s *shop) (err error) {
	fmt.Printf("From the shop's topic to a rank, over %d active products\n", s.products)
	stores, err := startStores()
	if err != nil {
		return err
	}
	defer func() {
		b.stopAll()
		err = errors.Join(err, stores.Close())
	}()
	name := testenv.NewName()
	topic, err := openTopic(stores.Addresses().Kafka, name)
	if err != nil {
		return err
	}
	defer topic.Close()
	for first := 0; first < s.products && err == nil; first += batchLines {
		product := first - 1
		err = topic.send(s.batch(batchLines, func() int { product++; return product % s.products }))
	}
	config := clusterConfig(stores.Addresses(), name, true) + "ranking: {every: 1s, " + oneBoard + "}\n"
	counter, failure := b.serveWith(name, config)
	if err = errors.Join(err, failure); err != nil {
		return err
	}
	err = errors.Join(counter.importFiles(s.catalogFlags()...), counter.await("brisk_lines_remembered", float64(s.products)))
	_, failure = counter.runNow()
	reader, unstarted := b.serveWith(name+"-api", config+"roles: [api]\n")
	if err = errors.Join(err, failure, unstarted); err != nil {
		return err
	}
	// A load balancer would send it no reader before it has fetched its first run.
	if err := reader.await("brisk_ready", 1); err != nil {
		return err
	}
	stop := streamTo(topic.send, func() []byte { return s.batch(peakLines/10, s.popular) })
	time.Sleep(5 * time.Second)
	text, err := reader.rankDelays(topic.send, time.Duration(b.rounds)*30*time.Second, now)
	_, failure = stop()
	fmt.Printf("  At %d lines a second, with every: 1s, %s\n", peakLines, text)
	return errors.Join(err, failure)
}

func startStores() (*servers.All, error) {
	for _, pair := range servers.S3Keys {
		name, value, _ := strings.Cut(pair, "=")
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	return servers.StartAll()
}

// clusterConfig takes one name for the bucket, the schema and the topics.
func clusterConfig(at testenv.Servers, name string, isFromTopic bool) string {
	topic := ""
	if isFromTopic {
		topic = ", topic: " + name
	}
	return fmt.Sprintf("clock: events\nblob: %q\npostgres: {url: %q, schema: %s}\nkafka: {brokers: %q, prefix: %[3]s.%[5]s}\n",
		fmt.Sprintf(at.S3, name), at.Postgres, name, at.Kafka, topic)
}

// ingestCluster times the lines until they are counted.
// The shop's topic has one line in each message, and is filled beforehand; its time includes the server's start.
func (b *bench) ingestCluster(s *shop, at testenv.Servers, isFromTopic bool) (_ float64, err error) {
	bodies := make([][]byte, kafkaLines/batchLines)
	name := testenv.NewName()
	for i := range bodies {
		bodies[i] = s.batch(batchLines, s.popular)
	}
	if isFromTopic {
		err = fillTopic(at.Kafka, name, bodies)
	}
	start := time.Now()
	server, failure := b.serveWith(name, clusterConfig(at, name, isFromTopic))
	if err = errors.Join(err, failure); err == nil && !isFromTopic {
		if err = server.await("brisk_shards", 12); err == nil {
			start = time.Now()
			err = inParallel(connections, len(bodies), func(i int) error { return server.send(bodies[i]) })
		}
	}
	if err == nil {
		err = server.await("brisk_lines_remembered", kafkaLines)
	}
	return kafkaLines / time.Since(start).Seconds(), err
}

// shopTopic is a shop's own producer.
type shopTopic struct{ *kgo.Client }

func openTopic(broker, topic string) (shopTopic, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.DefaultProduceTopic(topic), kgo.AllowAutoTopicCreation())
	return shopTopic{client}, err
}

// send writes a message for each line, and waits until the broker has them.
func (t shopTopic) send(lines []byte) error {
	var records []*kgo.Record
	for line := range bytes.Lines(lines) {
		records = append(records, kgo.SliceRecord(line))
	}
	return t.ProduceSync(context.Background(), records...).FirstErr()
}

func fillTopic(broker, name string, bodies [][]byte) error {
	topic, err := openTopic(broker, name)
	if err != nil {
		return err
	}
	defer topic.Close()
	return topic.send(bytes.Join(bodies, nil))
}

func (s *server) await(metric string, want float64) error {
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if m, err := s.metrics(); err != nil || m[metric] == want {
			return err
		}
	}
	return fmt.Errorf("%s is not %.0f after three minutes", metric, want)
}

// entriesThroughValkey gives each Brisk the first core. The load, PostgreSQL, Valkey and its replica share the second.
func (b *bench) entriesThroughValkey(*shop) error {
	fmt.Println("Entries through Valkey")
	undo, err := keepToSecondCore()
	defer undo()
	if err != nil {
		return err
	}
	postgres, err := servers.Postgres()
	primary, replica, sentinel, failure := servers.Sentinel()
	defer func() {
		b.stopAll()
		_ = errors.Join(postgres.Close(), primary.Close(), replica.Close(), sentinel.Close()) // only scratch data
	}()
	if err = errors.Join(err, failure); err != nil {
		return err
	}
	passRates := [2][]float64{}
	rates, err := b.alternate("entries/s", []string{
		"Embedded", "Valkey with a replica, and PostgreSQL",
	}, func(index int) (rate float64, err error) {
		defer b.stopAll()
		name := testenv.NewName()
		config := salesConfig
		if index == 1 {
			config += fmt.Sprintf("postgres: {url: %q, schema: %s}\nvalkey: {url: %q, prefix: %[2]s}\n", postgres.URL, name,
				sentinel.URL)
		}
		s, err := b.serveWith(name, config, onCore...)
		if err == nil {
			err = s.putDrop(dropUnits, time.Now().Add(time.Hour))
		}
		if err != nil {
			return 0, err
		}
		entries, _, passRate, err := s.admitCrowd(valkeyShoppers)
		passRates[index] = append(passRates[index], passRate)
		if err == nil {
			rate, _, err = s.rush(entries, func(int, []byte) {})
		}
		if err == nil {
			err = s.await(`brisk_sale_entries{sale="drop"}`, valkeyShoppers)
		}
		// An entry that went round Valkey would not count.
		if claims := primary.Ask("HLEN", primary.Ask("KEYS", name+"*claims")); err == nil && index == 1 &&
			claims != fmt.Sprint(2*valkeyShoppers) {
			err = fmt.Errorf("there are %s claims in Valkey", claims)
		}
		primary.Ask("FLUSHALL")
		return rate, err
	})
	if err == nil {
		fmt.Printf("  Entries through Valkey are %.2f× embedded. Passes: %.0f/s, and %.0f/s embedded\n", rates[1]/rates[0],
			quantile(passRates[1], 0.5), quantile(passRates[0], 0.5))
	}
	return err
}
