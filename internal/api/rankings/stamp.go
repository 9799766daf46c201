package rankings

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/ranking/run"
)

// stamp is a public reply's body, cut around the run's id and time. Those differ in every run, while a list mostly
// does not.
type stamp struct {
	// rest has what comes before, between and after the two values.
	rest [3][]byte
	time []byte
	// isTimeFirst is set if the time comes before the id.
	isTimeFirst bool
}

// valueSpan finds the text of the first member with one of some names. A product's text cannot pass for a name, since
// its quotes are escaped.
func valueSpan(body []byte, names ...string) (start, end int) {
	for _, name := range names {
		if at := bytes.Index(body, []byte(name)); at >= 0 {
			start = at + len(name)
			return start, start + bytes.IndexByte(body[start:], '"')
		}
	}
	panic("rankings: a public reply does not name its run")
}

func stampOf(body []byte) (s stamp) {
	firstStart, firstEnd := valueSpan(body, `"run_id":"`, `"runId":"`)
	secondStart, secondEnd := valueSpan(body, `"computed_at":"`, `"generatedAt":"`)
	s.time = body[secondStart:secondEnd]
	s.isTimeFirst = secondStart < firstStart
	if s.isTimeFirst {
		firstStart, secondStart = secondStart, firstStart
		firstEnd, secondEnd = secondEnd, firstEnd
	}
	s.rest = [3][]byte{body[:firstStart], body[firstEnd:secondStart], body[secondEnd:]}
	return s
}

// restamped returns a body as it would be of another run.
func restamped(body []byte, other *run.Manifest) []byte {
	s := stampOf(body)
	first := other.ID
	second := types.ComputedAt(other)
	if s.isTimeFirst {
		first, second = second, first
	}
	return slices.Concat(s.rest[0], []byte(first), s.rest[1], []byte(second), s.rest[2])
}

// weakTag returns an ETag that is the same for bodies that differ only in their runs. It has the hour of the run's time,
// so that a cache that revalidates never shows a time that is much older.
func weakTag(body []byte) string {
	s := stampOf(body)
	hash := xxh3.Hash(s.time[:min(len(s.time), len("2006-01-02T15"))])
	for _, text := range s.rest {
		hash = xxh3.HashSeed(text, hash)
	}
	return `W/"` + strconv.FormatUint(hash, 36) + `"`
}
