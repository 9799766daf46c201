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

// OtherCurrency stands for each currency that has got no number of its own. No board has a rate for it.
const OtherCurrency = "(other)"

// maxRejected is how many of the names that have got no number are remembered.
const maxRejected = 2000

// Labels numbers the regions and currencies that lines name. Layers are read with the Labels that they were made with.
type Labels struct{ regions, currencies *labelTable }

// Quota keeps nonsense from taking all the numbers of a field.
type Quota struct {
	// Ordinary is how many names that are not preferred may have a number.
	Ordinary int
	// IsPreferred, if not nil, tells the names that may take any free number.
	IsPreferred func(name string) bool
}

func (q *Quota) prefers(name string) bool { return q.IsPreferred != nil && q.IsPreferred(name) }

// NewLabels returns labels that go on from those that Names has returned. A name past the limit is an error.
func NewLabels(regions, currencies []string) *Labels {
	return &Labels{
		regions:    newLabels("region", MaxRegions, regions),
		currencies: newLabels("currency", MaxCurrencies, currencies),
	}
}

// WithQuotas makes new labels count a line whose name gets no number: without a region, or in OtherCurrency.
func (l *Labels) WithQuotas(regions, currencies Quota) *Labels {
	l.regions.setQuota(regions, "")
	l.currencies.setQuota(currencies, OtherCurrency)
	return l
}

// Names returns the regions and currencies in the order of their numbers.
func (l *Labels) Names() (regions, currencies []string) {
	return l.regions.snapshot()[1:], l.currencies.snapshot()[1:]
}

// IsCrowded reports whether a name has got no number, or the next one may not.
func (l *Labels) IsCrowded() bool { return l.regions.isFull() || l.currencies.isFull() }

// TurnedAwayRegions returns the latest regions that have got no number.
func (l *Labels) TurnedAwayRegions() []string {
	l.regions.mutex.Lock()
	defer l.regions.mutex.Unlock()
	return slices.Clone(l.regions.rejected)
}

// labelTable numbers the few distinct values of a field. The empty value is 0.
// Numbers depend on the order of arrival, so only names may break a tie.
type labelTable struct {
	field string
	limit int
	// quota, if not nil, says which names get a number. The others then take that of substitute.
	quota      *Quota
	substitute string

	mutex sync.Mutex
	names []string
	codes map[string]int
	// ordinary counts the names that the quota does not prefer.
	ordinary int
	rejected []string
}

func newLabels(field string, limit int, known []string) *labelTable {
	l := &labelTable{field: field, limit: limit, names: append([]string{""}, known...), codes: map[string]int{}}
	for code, name := range l.names {
		l.codes[name] = code
	}
	return l
}

func (l *labelTable) setQuota(quota Quota, substitute string) {
	l.quota = &quota
	l.substitute = substitute
	for _, name := range l.names[1:] {
		if name != substitute && !quota.prefers(name) {
			l.ordinary++
		}
	}
}

// number returns the number that a name's lines are kept under, and gives a new name one if it can.
func (l *labelTable) number(name string) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if _, isKnown := l.codes[name]; !isKnown && l.quota != nil {
		name = l.admit(name)
	}
	if code, isKnown := l.codes[name]; isKnown {
		return code, nil
	}
	if len(l.names) > l.limit {
		return 0, fmt.Errorf("%s has more than the limit of %d different values", l.field, l.limit)
	}
	name = strings.Clone(name)
	l.codes[name] = len(l.names)
	l.names = append(l.names, name)
	return l.codes[name], nil
}

// admit returns a new name if it may have a number, and otherwise the stand-in. It needs the lock.
func (l *labelTable) admit(name string) string {
	free := l.limit - (len(l.names) - 1)
	if _, isKnown := l.codes[l.substitute]; !isKnown {
		// The last number is kept for the stand-in.
		free--
	}
	switch {
	case name == l.substitute, free > 0 && l.quota.prefers(name):
		return name
	case free > 0 && l.ordinary < l.quota.Ordinary:
		l.ordinary++
		return name
	}
	if len(l.rejected) == maxRejected {
		l.rejected = l.rejected[1:]
	}
	l.rejected = append(l.rejected, strings.Clone(name))
	return l.substitute
}

func (l *labelTable) isFull() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return len(l.rejected) > 0 || len(l.names) > l.limit || l.quota != nil && l.ordinary > l.quota.Ordinary
}

func (l *labelTable) code(name string) (code int, known bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	code, known = l.codes[name]
	return code, known
}

func (l *labelTable) snapshot() []string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clip(l.names)
}

// labelCache spares one Writer the lock.
type labelCache struct {
	shared *labelTable
	codes  map[string]int
}

func (c *labelCache) code(name string) (int, error) {
	if code, known := c.codes[name]; known {
		return code, nil
	}
	code, err := c.shared.number(name)
	if err != nil {
		return 0, err
	}
	c.codes[strings.Clone(name)] = code
	return code, nil
}

const (
	// MaxCustomCurrencies is how many currencies a shard numbers that are neither well known nor given a rate.
	MaxCustomCurrencies = 32
	// MaxOrdinaryRegions is how many regions a recount numbers as they come. It leaves room for those that come after.
	MaxOrdinaryRegions = 50_000
)
