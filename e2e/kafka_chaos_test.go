//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/servers"
)

func TestChaosKillingAPartitionsLeaderLosesNoAcknowledgedEvent(t *testing.T) {
	inChaos(t)
	brokers, err := servers.KafkaCluster()
	must(t, err)
	var addresses []string
	for _, broker := range brokers {
		t.Cleanup(func() { must(t, broker.Close()) })
		addresses = append(addresses, broker.Address)
	}
	database, err := servers.Postgres()
	must(t, err)
	t.Cleanup(func() { must(t, database.Close()) })
	stores := testenv.Servers{Kafka: strings.Join(addresses, ","), Postgres: database.URL}

	// Two replicas are what two brokers get.
	for _, c := range []struct{ replicas, kills int }{{3, 2}, {2, 1}} {
		t.Run(fmt.Sprint(c.replicas, " replicas"), func(t *testing.T) {
			d := &deployment{t: t, Servers: stores, name: testenv.NewName()}
			settings := fmt.Sprintf("partitions: 3, replicas: %d, topic: %s", c.replicas, d.name)
			d.config = allTime + d.on("postgres", settings) + "blob: file://" + t.TempDir()
			killLeadersUnderLoad(t, d, brokers, c.replicas, c.kills)
		})
	}
}

func killLeadersUnderLoad(t *testing.T, d *deployment, brokers []*servers.Server, replicas, kills int) {
	admin, events := d.kafkaAdmin(), d.name+".events"
	_, err := admin.CreateTopic(t.Context(), 3, 3, nil, d.name)
	must(t, err)
	embedded, cluster := serveIn(t, t.TempDir(), allTime), d.serve("all")
	awaitShards(t, 3, cluster)
	findings := outputOn(t, d.config, "doctor", "--clock", "events", "--messages", "0")
	testenv.Same(t, strings.Contains(findings, "unclean"), false)
	if servers.CapsMessages() {
		contains(t, findings, "takes messages of 1048588 bytes")
	}

	// Each order is sent until it is acknowledged, and never after, so the lists show any that Kafka loses.
	var orders, acknowledged, refused, produced atomic.Int64
	const ordersAtOnce = 100
	nextOrders := func() (lines string) {
		for range ordersAtOnce {
			order := int(orders.Add(1))
			lines += saleOf(order, fmt.Sprint("p", order%997))
		}
		embedded.ok("POST /v1/events", lines)
		return lines
	}
	stops := []func(){repeatedly(t, 200*time.Millisecond, func() {
		for lines := nextOrders(); d.kcatCommand(lines, "-P", "-t", d.name).Run() != nil; {
			time.Sleep(time.Second)
		}
		produced.Add(ordersAtOnce)
	})}
	for range 4 {
		stops = append(stops, repeatedly(t, 20*time.Millisecond, func() {
			lines := nextOrders()
			eventually(t, "events are taken", func() bool {
				status, _ := cluster.try("POST /v1/events", lines)
				if status != http.StatusOK {
					refused.Add(1)
				}
				return status == http.StatusOK
			})
			acknowledged.Add(1)
		}))
	}
	awaitRequests := func() {
		enough := acknowledged.Load() + 40
		eventually(t, "requests are acknowledged", func() bool { return acknowledged.Load() >= enough })
	}

	for range kills {
		var leader int32
		eventually(t, "all replicas are in sync", func() bool {
			time.Sleep(200 * time.Millisecond)
			topics, _ := admin.ListTopics(t.Context(), events, d.name, "__consumer_offsets") // a broker may be starting
			for _, topic := range topics {
				for _, partition := range topic.Partitions {
					if len(partition.ISR) < len(partition.Replicas) {
						return false
					}
				}
			}
			leader = topics[events].Partitions[0].Leader
			return len(topics[events].Partitions[0].ISR) == replicas
		})
		awaitRequests()
		brokers[leader].Kill()
		killed := time.Now()
		awaitRequests()
		t.Logf("events are taken again within %.1f s of killing broker %d", time.Since(killed).Seconds(), leader)
		must(t, brokers[leader].Start())
	}
	for _, stop := range stops {
		stop()
	}

	want := embedded.lists("")
	eventually(t, "the lists are exact", func() bool { return cluster.lists("") == want })
	for _, metric := range []string{"damaged_total", "lost_batches", "topic_expired_messages_total"} {
		testenv.Same(t, sum(metric, cluster), 0)
	}
	t.Logf("%d orders, of which %d came by the topic; %d requests had to be sent again",
		orders.Load(), produced.Load(), refused.Load())
}
