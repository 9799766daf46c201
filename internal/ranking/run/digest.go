package run

import (
	"encoding/binary"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/catalog"
)

// Digest returns a hash of all that the items from rank start+1 to rank end say, their names and links included.
// Without withTotals it leaves out their units and scores. It reads nothing of a listed product but its number.
func (l *List) Digest(start, end int, withTotals bool) uint64 {
	r := l.of.Run
	var buffer [1024]byte
	words := buffer[:0]
	add := func(word uint64) { words = binary.LittleEndian.AppendUint64(words, word) }
	for _, at := range l.rows(start, end) {
		if k := at.key(); listedAs(k) != catalog.Unlisted && r.Edition.Catalog.HasNumberOf(at.table.segment.catalog, k) {
			add(uint64(k))
		} else {
			add(xxh3.HashString(at.id()))
		}
		if withTotals {
			own := at.table.totalsAt(at.position)
			add(uint64(own.units))
			add(uint64(own.score.Hi))
			add(own.score.Lo)
		}
	}
	hash := xxh3.Hash(words)
	version := &r.Catalog
	isPurged := r.Edition.AreNamesPurged != nil && r.Edition.AreNamesPurged()
	for _, text := range [...]string{
		version.Products, version.Amendments, version.Categories, version.Described, strconv.FormatBool(isPurged),
	} {
		hash = xxh3.HashStringSeed(text, hash)
	}
	return hash
}
