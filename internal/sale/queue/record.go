package queue

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/brisk/brisk/internal/base/stored"
)

// Kind says what a record does. The numbers are stored.
type Kind uint8

// The kinds of record.
const (
	// Admit notes that an account has had a pass, and its score.
	Admit Kind = iota + 1
	// Enter makes an account's entry or, before the draw, changes it.
	Enter
	// Leave withdraws an account's entry.
	Leave
	// Draw closes the list and puts it in order. Later entries follow in order of arrival.
	Draw
	// Join is Enter for an account that has never entered, and otherwise does nothing, so it is safe to repeat.
	Join
	// Seal ends a queue that nobody has entered, so that its sale's rules can change.
	Seal
)

// Device is 128 bits of the hash of a device's id.
type Device [16]byte

// EntryID is random. Two of 500,000 are alike in one sale of 150 million, and then only tie in the draw.
type EntryID uint64

func (id EntryID) String() string {
	return hex.EncodeToString(binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(id)))
}

// Record is one change to a queue, as its journal keeps it.
type Record struct {
	Kind    Kind
	Account string
	// Score is the behaviour score in hundredths, for Admit and Enter.
	Score uint8

	// These belong to Enter and Join.
	ID       EntryID
	Device   Device
	Item     uint16
	Quantity uint16
	// Tier is 1 for a suspected bot, which is drawn after everybody else.
	Tier uint8

	// These belong to Draw.
	Seed []byte
	SKUs []string
	// IsLottery says that entries may have come before the draw. It is not stored.
	IsLottery bool
}

var batchFormat = stored.Format{Kind: "line", Version: 1}

func appendText[T string | []byte](out []byte, text T) []byte {
	out = binary.LittleEndian.AppendUint16(out, uint16(len(text)))
	return append(out, text...)
}

// Append encodes the record.
func (r *Record) Append(out []byte) []byte {
	out = append(out, byte(r.Kind))
	out = appendText(out, r.Account)
	out = append(out, r.Score)
	switch r.Kind {
	case Enter, Join:
		out = binary.LittleEndian.AppendUint64(out, uint64(r.ID))
		out = append(out, r.Device[:]...)
		out = binary.LittleEndian.AppendUint16(out, r.Item)
		out = binary.LittleEndian.AppendUint16(out, r.Quantity)
		out = append(out, r.Tier)
	case Draw:
		out = appendText(out, r.Seed)
		out = binary.LittleEndian.AppendUint16(out, uint16(len(r.SKUs)))
		for _, sku := range r.SKUs {
			out = appendText(out, sku)
		}
	}
	return out
}

// Encode returns records as one batch of the journal.
func Encode(records []Record) []byte {
	data := make([]byte, 0, 64*len(records))
	for i := range records {
		data = records[i].Append(data)
	}
	return stored.Wrap(batchFormat, data)
}

// Decode returns the records of a batch.
func Decode(batch []byte) ([]Record, error) {
	sections, err := stored.Open(batch, batchFormat)
	if err != nil {
		return nil, err
	}
	return Parse(sections.Next())
}

// Parse returns the records that Append has written.
func Parse(data []byte) ([]Record, error) {
	var records []Record
	d := decoder{rest: data}
	for len(d.rest) > 0 {
		record := d.record()
		if d.isShort || record.Kind < Admit || record.Kind > Seal {
			return nil, stored.ErrDamaged
		}
		records = append(records, record)
	}
	return records, nil
}

// decoder gives zeros past its end, and remembers that it has.
type decoder struct {
	rest    []byte
	isShort bool
}

func (d *decoder) record() (r Record) {
	r.Kind = Kind(d.uint8())
	r.Account = d.text()
	r.Score = d.uint8()
	switch r.Kind {
	case Enter, Join:
		r.ID = EntryID(binary.LittleEndian.Uint64(d.take(8)))
		r.Device = Device(d.take(len(r.Device)))
		r.Item = d.uint16()
		r.Quantity = d.uint16()
		r.Tier = d.uint8()
	case Draw:
		r.Seed = []byte(d.text())
		for count := d.uint16(); count > 0 && !d.isShort; count-- {
			r.SKUs = append(r.SKUs, d.text())
		}
	}
	return r
}

func (d *decoder) take(size int) []byte {
	if size > len(d.rest) {
		d.rest = nil
		d.isShort = true
		return make([]byte, size)
	}
	field := d.rest[:size]
	d.rest = d.rest[size:]
	return field
}

func (d *decoder) uint8() uint8   { return d.take(1)[0] }
func (d *decoder) uint16() uint16 { return binary.LittleEndian.Uint16(d.take(2)) }
func (d *decoder) text() string   { return string(d.take(int(d.uint16()))) }
