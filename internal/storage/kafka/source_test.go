package kafka

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/brisk/brisk/internal/testenv"
)

// reading is a running Source, to which every message but "good" is bad.
type reading struct {
	*Source
	log  testenv.Buffer
	stop func()
}

func read(t *testing.T, c *Client, hasReadBefore bool) *reading {
	r := &reading{Source: &Source{Client: c, HasReadBefore: hasReadBefore, checkEvery: 200 * time.Millisecond}}
	r.Logger = slog.New(slog.NewTextHandler(&r.log, nil))
	r.Take = func(_ context.Context, messages []*Message) ([]error, error) {
		faults := make([]error, len(messages))
		for i, message := range messages {
			if string(message.Value) != "good" {
				faults[i] = errors.New(strings.Repeat("a long reason ", 100))
			}
		}
		return faults, nil
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := r.Run(ctx, time.Now()); err != nil {
			t.Error(err)
		}
	})
	r.stop = func() { cancel(); running.Wait() }
	t.Cleanup(r.stop)
	return r
}

func (r *reading) await(t *testing.T, messages int64) {
	t.Helper()
	testenv.Eventually(t, "the messages are read", func() bool { return r.Read.Load() == messages })
}

var good = []byte("good")

func produce(t *testing.T, c *Client, values ...[]byte) {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: c.settings.Topic, Value: value})
	}
	shop := &producer{client: c, topic: c.settings.Topic}
	defer shop.close()
	testenv.Must(t, shop.produce(t.Context(), records))
}

func expire(t *testing.T, c *Client, before int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(c.settings.Topic, 0, before, -1)
	outcomes, err := c.admin.DeleteRecords(t.Context(), offsets)
	testenv.Must(t, errors.Join(err, outcomes.Error()))
}

func awaitCommit(t *testing.T, c *Client, offset int64) {
	t.Helper()
	testenv.Eventually(t, "the position is committed", func() bool {
		commits, _ := c.admin.FetchOffsets(t.Context(), c.settings.IntakeGroup()) // the group may not be there yet
		commit, isThere := commits.Lookup(c.settings.Topic, 0)
		return isThere && commit.At == offset
	})
}

func deadLettersOf(t *testing.T, c *Client) (letters []DeadLetter) {
	testenv.Must(t, c.DeadLetters(t.Context(), 10_000, func(letter DeadLetter) error {
		letters = append(letters, letter)
		return nil
	}))
	return letters
}

func TestCopiesInDeadLettersFitTheirTopic(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	c.settings.CopiesDeadLetters = true
	create(t, c, c.settings.Topic, maxMessageSetting, "8000000")
	create(t, c, c.settings.DeadLetterTopic(), maxMessageSetting, "50000")
	small := noise(2000)
	produce(t, c, append(slices.Repeat([][]byte{small}, 300), noise(3<<20), good)...)
	read(t, c, false).await(t, 302)
	letters := deadLettersOf(t, c)
	testenv.Same(t, len(letters), 301)
	testenv.Same(t, bytes.Equal(letters[0].Copy.Value, small), true)
	testenv.Same(t, letters[300].Copy == nil && letters[300].Offset == 300, true)
}

func TestADeadLetterTopicThatRefusesAllStopsNothing(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	create(t, c, c.settings.Topic)
	// A compacted topic refuses a record without a key.
	create(t, c, c.settings.DeadLetterTopic(), "cleanup.policy", "compact")
	produce(t, c, []byte("bad"), good)
	r := read(t, c, false)
	r.await(t, 2)
	testenv.Contains(t, r.log.String(), "dead letters cannot be written", "source="+c.settings.Topic+"/0/0")
}

func TestAnExpiryIsReportedOnceEvenIfNothingWasReadOrIsLeft(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	create(t, c, c.settings.Topic)
	first := read(t, c, false)
	awaitCommit(t, c, 0)
	first.stop()

	produce(t, c, good, good, good)
	expire(t, c, 3)
	second := read(t, c, false)
	awaitCommit(t, c, 3)
	produce(t, c, good)
	second.await(t, 1)
	testenv.Same(t, second.Expired.Load(), 3)
	testenv.Contains(t, second.log.String(), "offsets 0 to 2 of partition 0 have expired unread")
	testenv.Same(t, deadLettersOf(t, c)[0].Expired, 3)
}

func TestWhatHasExpiredBeforeAGroupsFirstCommit(t *testing.T) {
	cases := map[string]bool{"is no loss to a new deployment": false, "may be a loss to an old one": true}
	for name, hasReadBefore := range cases {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			create(t, c, c.settings.Topic)
			produce(t, c, good, good)
			expire(t, c, 1)
			r := read(t, c, hasReadBefore)
			r.await(t, 1)
			testenv.Same(t, r.Expired.Load() > 0, hasReadBefore)
			testenv.Same(t, strings.Contains(r.log.String(), "may have expired unread"), hasReadBefore)
		})
	}
}

func TestTransactionsAreNotTakenForAnExpiry(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	create(t, c, c.settings.Topic)
	shop, err := c.connect(kgo.TransactionalID(c.settings.Topic))
	testenv.Must(t, err)
	defer shop.Close()
	for _, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
		testenv.Must(t, shop.BeginTransaction())
		testenv.Must(t, shop.ProduceSync(t.Context(), &kgo.Record{Topic: c.settings.Topic, Value: good}).FirstErr())
		testenv.Must(t, shop.EndTransaction(t.Context(), end))
	}
	r := read(t, c, false)
	// Each transaction has a message and a marker.
	awaitCommit(t, c, 4)
	expire(t, c, 4)
	produce(t, c, good)
	r.await(t, 2)
	testenv.Same(t, r.Expired.Load()+r.Dead.Load(), 0)
}

func TestATopicThatIsMadeAnewIsReadAndHasNoOriginalsOfOldLetters(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	create(t, c, c.settings.Topic)
	produce(t, c, []byte("bad"), good, good)
	r := read(t, c, false)
	awaitCommit(t, c, 3)

	_, err := c.admin.DeleteTopic(t.Context(), c.settings.Topic)
	testenv.Must(t, err)
	testenv.Eventually(t, "the topic is gone", func() bool { return c.CheckTopic(t.Context()) != nil })
	create(t, c, c.settings.Topic)
	produce(t, c, good)
	r.await(t, 4)
	gone, err := c.Originals(t.Context(), deadLettersOf(t, c), func(m *Message) error { return errors.New(string(m.Value)) })
	testenv.Must(t, err)
	testenv.Same(t, gone, 1)
}
