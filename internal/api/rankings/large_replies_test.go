package rankings

import (
	"errors"
	"fmt"
	"testing"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/testenv"
)

func TestLargeRepliesAreCountedUntilTheirLastReaderIsDone(t *testing.T) {
	var store largeReplies
	body := make([]byte, 20<<20)
	var live int64
	keyOf := func(i int) largeKey { return largeKey{generation: generation{live: live}, resource: fmt.Sprint(i)} }
	add := func(key largeKey) (*largeReply, error) {
		return store.add(key, route.NewReply(body, "text/plain", route.NoStore))
	}

	// Each counts as 25 MiB, with its compressed copy.
	var sending []*largeReply
	for i := range 5 {
		large, err := add(keyOf(i))
		testenv.Must(t, err)
		sending = append(sending, large)
	}
	if _, err := add(keyOf(5)); !errors.Is(err, errManyLargeReplies) {
		t.Fatalf("a sixth reply gets %v", err)
	}
	withToken := keyOf(5)
	withToken.scope = config.ScopeRead
	private, err := add(withToken)
	testenv.Must(t, err)
	shared := store.acquire(keyOf(0))
	if shared != sending[0] {
		t.Fatal("a further reader does not share the reply")
	}

	for _, large := range append(sending, private, shared) {
		store.release(large)
	}
	testenv.Same(t, len(store.held), 2)

	live++
	_, err = add(keyOf(0))
	testenv.Must(t, err)
	testenv.Same(t, len(store.held), 1)
}
