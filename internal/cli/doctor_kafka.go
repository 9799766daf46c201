package cli

import (
	"context"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/storage/kafka"
)

// checkOwnTopics says what Brisk's topics risk. events is nil if that topic is not there.
func (e *Examination) checkOwnTopics(ctx context.Context, brokers int, events *kafka.Topic) error {
	k := &e.cluster.Kafka
	if events != nil && e.cluster.SharesRanking() {
		e.CheckReplication(k.EventsTopic(), events, brokers)
		most := events.MaxMessageBytes()
		if most > 0 && most < kafka.WantedMessageBytes {
			e.say(fine, "%s takes messages of %d bytes, so a single order event must be smaller than that",
				k.EventsTopic(), most)
		}
	}
	if k.Topic == "" {
		return nil
	}
	_, letters, err := e.Kafka.Describe(ctx, k.DeadLetterTopic())
	if letters != nil {
		e.checkElections(k.DeadLetterTopic(), letters)
	}
	return err
}

// CheckReplication reports on how well a topic survives the loss of a broker.
func (e *Examination) CheckReplication(name string, topic *kafka.Topic, brokers int) {
	const advice = "give it 3 replicas and min.insync.replicas 2"
	switch needed := topic.MinInSync(); {
	case topic.Replicas == 1:
		e.say(risky, "%s has one replica, so events are refused while its broker is away, and lost with its disk; %s",
			name, advice)
	case needed == 0:
		e.say(risky, "the settings of %s cannot be checked; allow the user DescribeConfigs on it", name)
	case needed >= topic.Replicas:
		e.say(risky, "%s needs all of its %d replicas, so stopping one broker refuses all events; "+
			"set its min.insync.replicas to %d",
			name, topic.Replicas, topic.Replicas-1)
	case needed == 1 && topic.Replicas == 2:
		e.say(risky, "%s has two replicas, so while one broker is away, new events are on one disk only; with %s, %s",
			name, report.Count(max(brokers, 3), "broker"), advice)
	case needed == 1:
		e.say(risky, "%s can acknowledge what only one broker has; set its min.insync.replicas to 2", name)
	}
	if topic.InSync < topic.MinInSync() {
		e.say(broken, "%s refuses events now, since a partition has too few replicas in sync; "+
			"start the brokers that are away",
			name)
	} else if topic.InSync < topic.Replicas {
		e.say(risky, "a partition of %s has only %d of its %d replicas in sync; check the brokers",
			name, topic.InSync, topic.Replicas)
	}
	e.checkElections(name, topic)
}

func (e *Examination) checkElections(name string, topic *kafka.Topic) {
	e.warnIf(topic.AllowsUncleanElection(),
		"%s allows unclean leader elections, which lose acknowledged messages; "+
			"set its unclean.leader.election.enable to false", name)
}

// checkShopTopic reports the messages of the shop's topic that have not reached the rankings, or may not.
func (e *Examination) checkShopTopic(ctx context.Context) error {
	k := &e.cluster.Kafka
	if err := e.Kafka.CheckTopic(ctx); err != nil {
		return err
	}
	_, topic, err := e.Kafka.Describe(ctx, k.Topic)
	if topic == nil {
		return err
	}
	retention := time.Duration(topic.Number("retention.ms")) * time.Millisecond
	e.warnIf(retention > 0 && retention < 72*time.Hour && strings.Contains(topic.Config["cleanup.policy"], "delete"),
		"%s keeps messages for only %v, which is all the time that there is "+
			"to end an outage or mend a dead letter; raise its retention.ms",
		k.Topic, retention)

	expired, err := e.Kafka.Expired(ctx)
	if err != nil {
		return err
	}
	for _, expiry := range expired {
		e.say(broken, "in %s, %s; %s", k.Topic, expiry, kafka.ExpiryAdvice)
	}
	bad, losses := 0, 0
	var lastLoss kafka.DeadLetter
	err = e.Kafka.DeadLetters(ctx, maxDeadLetters, func(letter kafka.DeadLetter) error {
		if letter.Expired == 0 {
			bad++
		} else {
			losses++
			lastLoss = letter
		}
		return nil
	})
	if err != nil {
		e.say(risky, "%s cannot be read: %v", k.DeadLetterTopic(), err)
	}
	e.warnIf(losses > 0, "%s has lost messages %s, last on %s: %s; %s",
		lastLoss.Topic, report.Count(losses, "time"),
		lastLoss.Time.UTC().Format(time.RFC3339), lastLoss.Reason, kafka.ExpiryAdvice)
	e.warnIf(bad > 0, "%s could not be read; brisk dead-letters says why", report.Count(bad, "message"))
	e.warnIf(k.CopiesDeadLetters, "kafka.copy_dead_letters is on, so %s may hold buyers' addresses",
		k.DeadLetterTopic())
	return nil
}
