// Package draw puts a lottery's entries in an order that anyone can work out again from its record.
package draw

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
)

// SeedBytes is the size of a seed.
const SeedBytes = 32

// Entry is one line of the list.
type Entry struct {
	ID   string `json:"entry_id"`
	SKU  string `json:"sku"`
	Tier int    `json:"tier" doc:"0, or 1 for a suspected bot."`
}

// List is the entries in order of arrival.
type List struct {
	Len int
	At  func(index int) Entry
}

// SeedSHA256 returns the hash by which a sale commits to its seed.
func SeedSHA256(seed []byte) string {
	sum := sha256.Sum256(seed)
	return hex.EncodeToString(sum[:])
}

// SHA256 returns the hash of the lines "entry_id TAB sku TAB tier LF".
func (l List) SHA256() string {
	hash := sha256.New()
	text := []byte(nil)
	for i := range l.Len {
		entry := l.At(i)
		text = append(append(append(append(text[:0], entry.ID...), '\t'), entry.SKU...), '\t')
		text = append(strconv.AppendInt(text, int64(entry.Tier), 10), '\n')
		hash.Write(text)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Order returns the list's indexes in the order of the draw. Each item's queue is its own entries in that order.
// key is the seed, or a beacon's randomness.
func (l List) Order(key []byte, listSHA256 string) []uint32 {
	mac := hmac.New(sha256.New, key)
	text := []byte(listSHA256)
	lotOf := func(entry Entry, into []byte) []byte {
		mac.Reset()
		text = append(text[:len(listSHA256)], entry.ID...)
		mac.Write(text)
		return mac.Sum(into[:0])
	}
	// Only the start of each lot is kept. The rest is worked out again for a tie.
	type ticket struct {
		lotStart    uint64
		tier, index uint32
	}
	tickets := make([]ticket, l.Len)
	lot := make([]byte, sha256.Size)
	for i := range tickets {
		entry := l.At(i)
		tickets[i] = ticket{binary.BigEndian.Uint64(lotOf(entry, lot)), uint32(entry.Tier), uint32(i)}
	}
	slices.SortFunc(tickets, func(a, b ticket) int {
		if order := cmp.Or(cmp.Compare(a.tier, b.tier), cmp.Compare(a.lotStart, b.lotStart)); order != 0 {
			return order
		}
		return cmp.Or(bytes.Compare(lotOf(l.At(int(a.index)), nil), lotOf(l.At(int(b.index)), nil)),
			cmp.Compare(a.index, b.index))
	})
	order := make([]uint32, l.Len)
	for i, t := range tickets {
		order[i] = t.index
	}
	return order
}

// Sorted returns the list in the given order.
func (l List) Sorted(order []uint32) List {
	return List{l.Len, func(index int) Entry { return l.At(int(order[index])) }}
}
