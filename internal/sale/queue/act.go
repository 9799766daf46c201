// Package queue is who stands where in a sale: a Book that follows from a journal of Acts, the same on every replay.
package queue

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/brisk/brisk/internal/base/stored"
)

// Kind says what an act does. The numbers are stored.
type Kind uint8

// The kinds of act.
const (
	// Admit notes that an account has had a pass, and its score.
	Admit Kind = iota + 1
	// Enter makes an account's entry or, before the draw, changes it.
	Enter
	// Leave withdraws an account's entry.
	Leave
	// Draw is the marker that closes the list. Later entries follow in order of arrival.
	Draw
	// Join is Enter for an account that has never entered, and otherwise nothing. So it can be copied any number of times.
	Join
	// Seal ends a line that nobody has entered, so that its sale's rules can change.
	Seal
)

// Device is 128 bits of the hash of a device's id.
type Device [16]byte

// EntryID is random. Two of 500,000 are alike in one sale of 150 million, and then only tie in the draw.
type EntryID uint64

func (id EntryID) String() string {
	return hex.EncodeToString(binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(id)))
}

// Act is one line of the journal.
type Act struct {
	Kind    Kind
	Account string
	// Score is the behaviour score in hundredths, for Admit and Enter.
	Score uint8

	// These belong to Enter.
	ID             EntryID
	Device         Device
	Item, Quantity uint16
	Tier           uint8

	// These belong to Draw.
	Seed []byte
	SKUs []string
	// IsLottery says that entries may have come before the marker. It is not stored.
	IsLottery bool
}

var batchFormat = stored.Format{Kind: "line", Version: 1}

func appendText[T string | []byte](out []byte, text T) []byte {
	return append(binary.LittleEndian.AppendUint16(out, uint16(len(text))), text...)
}

// Append encodes the act.
func (a *Act) Append(out []byte) []byte {
	out = append(appendText(append(out, byte(a.Kind)), a.Account), a.Score)
	switch a.Kind {
	case Enter, Join:
		out = append(binary.LittleEndian.AppendUint64(out, uint64(a.ID)), a.Device[:]...)
		out = append(binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(out, a.Item), a.Quantity), a.Tier)
	case Draw:
		out = binary.LittleEndian.AppendUint16(appendText(out, a.Seed), uint16(len(a.SKUs)))
		for _, sku := range a.SKUs {
			out = appendText(out, sku)
		}
	}
	return out
}

// Encode returns acts as one batch of the journal.
func Encode(acts []Act) []byte {
	records := make([]byte, 0, 64*len(acts))
	for i := range acts {
		records = acts[i].Append(records)
	}
	return stored.Wrap(batchFormat, records)
}

// decoder gives zeros past its end, and remembers that it has.
type decoder struct {
	rest    []byte
	isShort bool
}

func (d *decoder) take(size int) (field []byte) {
	if size > len(d.rest) {
		d.rest, d.isShort = nil, true
		return make([]byte, size)
	}
	field, d.rest = d.rest[:size], d.rest[size:]
	return field
}

func (d *decoder) number() uint16 { return binary.LittleEndian.Uint16(d.take(2)) }
func (d *decoder) text() string   { return string(d.take(int(d.number()))) }

// Decode returns the acts of a batch.
func Decode(batch []byte) ([]Act, error) {
	sections, err := stored.Open(batch, batchFormat)
	if err != nil {
		return nil, err
	}
	return Parse(sections.Next())
}

// Parse returns the acts that Append has written.
func Parse(records []byte) (acts []Act, _ error) {
	for d := (decoder{rest: records}); len(d.rest) > 0; {
		a := Act{Kind: Kind(d.take(1)[0]), Account: d.text(), Score: d.take(1)[0]}
		switch a.Kind {
		case Enter, Join:
			a.ID, a.Device = EntryID(binary.LittleEndian.Uint64(d.take(8))), Device(d.take(len(a.Device)))
			a.Item, a.Quantity, a.Tier = d.number(), d.number(), d.take(1)[0]
		case Draw:
			a.Seed = []byte(d.text())
			for count := d.number(); count > 0 && !d.isShort; count-- {
				a.SKUs = append(a.SKUs, d.text())
			}
		}
		if d.isShort || a.Kind < Admit || a.Kind > Seal {
			return nil, stored.ErrDamaged
		}
		acts = append(acts, a)
	}
	return acts, nil
}
