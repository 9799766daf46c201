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
	stores, err := servers.StartAll()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stores.Close()) }()
	for _, pair := range servers.S3Keys {
		name, value, _ := strings.Cut(pair, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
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

// ingestCluster times the lines until they are counted.
// The shop's topic has one line in each message, and is filled beforehand; its time includes the server's start.
func (b *bench) ingestCluster(s *shop, at testenv.Servers, isFromTopic bool) (_ float64, err error) {
	bodies := make([][]byte, kafkaLines/batchLines)
	name := testenv.NewName()
	topic := ""
	for i := range bodies {
		bodies[i] = s.batch(batchLines, s.popular)
	}
	if isFromTopic {
		topic = ", topic: " + name
		err = fillTopic(at.Kafka, name, bodies)
	}
	start := time.Now()
	server, failure := b.serveWith(name,
		fmt.Sprintf("clock: events\nblob: %q\npostgres: {url: %q, schema: %s}\nkafka: {brokers: %q, prefix: %[3]s.%[5]s}\n",
			fmt.Sprintf(at.S3, name), at.Postgres, name, at.Kafka, topic))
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

func fillTopic(broker, topic string, bodies [][]byte) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.DefaultProduceTopic(topic), kgo.AllowAutoTopicCreation())
	if err != nil {
		return err
	}
	defer client.Close()
	var outcome kgo.FirstErrPromise
	for _, body := range bodies {
		for line := range bytes.Lines(body) {
			client.Produce(context.Background(), kgo.SliceRecord(line), outcome.Promise())
		}
	}
	return outcome.Err()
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
