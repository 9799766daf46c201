package shop_test

import (
	"testing"
	"time"

	"github.com/brisk/brisk/internal/testenv"
)

func TestACustomerIsFoundOnlyByTheirExactAddress(t *testing.T) {
	onBoth(t, func(t *testing.T, c *connected) {
		since := c.Now().AddDate(-1, 0, 0)
		c.store.Customers = map[string]time.Time{"ann+shop@example.com": since}
		testenv.Same(t, c.Connector.IsConnected(), false)
		c.connect()
		testenv.Same(t, c.Connector.IsConnected(), true)

		created, isKnown, err := c.Connector.AccountCreatedAt(t.Context(), "Ann+shop@Example.com")
		testenv.Must(t, err)
		testenv.Same(t, isKnown && created.Equal(since), true)
		for _, other := range []string{"", "ann@example.com", "*shop@example.com", `x" OR email:ann*`} {
			_, isKnown, err = c.Connector.AccountCreatedAt(t.Context(), other)
			testenv.Must(t, err)
			testenv.Same(t, isKnown, false)
		}
	})
}
