package count

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Limits on the distinct regions and currencies of a shard.
const (
	MaxRegions    = 1<<16 - 1
	MaxCurrencies = 1<<8 - 1
)

// labels numbers the few distinct values of a field. The empty value is 0.
// Numbers depend on the order of arrival, so only names may break a tie.
type labels struct {
	field string
	limit int

	mutex sync.Mutex
	names []string
	codes map[string]int
}

func newLabels(field string, limit int) *labels {
	return &labels{field: field, limit: limit, names: []string{""}, codes: map[string]int{"": 0}}
}

func (l *labels) add(name string) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	code, known := l.codes[name]
	if known {
		return code, nil
	}
	if len(l.names) > l.limit {
		return 0, fmt.Errorf("%s has more than the limit of %d different values", l.field, l.limit)
	}
	code, name = len(l.names), strings.Clone(name)
	l.names = append(l.names, name)
	l.codes[name] = code
	return code, nil
}

func (l *labels) sorted() []string { return slices.Sorted(slices.Values(l.names[1:])) }

// labelCache spares one Writer the lock.
type labelCache struct {
	shared *labels
	codes  map[string]int
}

func (c *labelCache) code(name string) (int, error) {
	if code, known := c.codes[name]; known {
		return code, nil
	}
	code, err := c.shared.add(name)
	if err == nil {
		c.codes[strings.Clone(name)] = code
	}
	return code, err
}
