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

// Labels numbers the regions and currencies that lines name. Layers are read with the Labels that they were made with.
type Labels struct{ regions, currencies *labels }

// NewLabels returns labels that go on from those that Names has returned.
func NewLabels(regions, currencies []string) *Labels {
	return &Labels{newLabels("region", MaxRegions, regions), newLabels("currency", MaxCurrencies, currencies)}
}

// Names returns the regions and currencies in the order of their numbers.
func (l *Labels) Names() (regions, currencies []string) {
	return l.regions.snapshot()[1:], l.currencies.snapshot()[1:]
}

// Admit numbers the given regions and currencies, or none of a kind that would pass its limit.
func (l *Labels) Admit(regions, currencies []string) error {
	if err := l.regions.admit(regions); err != nil {
		return err
	}
	return l.currencies.admit(currencies)
}

// labels numbers the few distinct values of a field. The empty value is 0.
// Numbers depend on the order of arrival, so only names may break a tie.
type labels struct {
	field string
	limit int

	mutex sync.Mutex
	names []string
	codes map[string]int
}

func newLabels(field string, limit int, known []string) *labels {
	l := &labels{field: field, limit: limit, names: append([]string{""}, known...), codes: map[string]int{}}
	for code, name := range l.names {
		l.codes[name] = code
	}
	return l
}

// admit takes distinct names.
func (l *labels) admit(names []string) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	var unknown []string
	for _, name := range names {
		if _, known := l.codes[name]; !known {
			unknown = append(unknown, strings.Clone(name))
		}
	}
	if len(l.names)-1+len(unknown) > l.limit {
		return fmt.Errorf("%s has more than the limit of %d different values", l.field, l.limit)
	}
	for _, name := range unknown {
		l.codes[name], l.names = len(l.names), append(l.names, name)
	}
	return nil
}

func (l *labels) code(name string) (code int, known bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	code, known = l.codes[name]
	return code, known
}

func (l *labels) snapshot() []string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clip(l.names)
}

// labelCache spares one Writer the lock.
type labelCache struct {
	shared *labels
	codes  map[string]int
}

func (c *labelCache) code(name string) (int, error) {
	if code, known := c.codes[name]; known {
		return code, nil
	}
	if err := c.shared.admit([]string{name}); err != nil {
		return 0, err
	}
	code, _ := c.shared.code(name)
	c.codes[strings.Clone(name)] = code
	return code, nil
}
