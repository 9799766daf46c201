package queue

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/sale/draw"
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
	// CloseList is the first half of a draw by a beacon. Later entries follow those on the list, in order of arrival.
	CloseList
	// BeaconDraw is the second half. It puts the closed list in order.
	BeaconDraw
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

	// Seed belongs to Draw, and to BeaconDraw, which only shows it.
	Seed []byte
	// SKUs belong to Draw and CloseList.
	SKUs []string
	// Drand belongs to BeaconDraw.
	Drand *draw.Drand
	// IsLottery says that entries may have come before the draw. It is not stored.
	IsLottery bool
}

// ClosesLottery reports whether the record ends the entries whose order of arrival does not matter.
func (r *Record) ClosesLottery() bool { return r.Kind == CloseList || r.Kind == Draw && r.IsLottery }

// IsOfDraw reports whether the record is a draw, or a half of one.
func (r *Record) IsOfDraw() bool {
	return r.Kind == Draw || r.Kind == CloseList || r.Kind == BeaconDraw
}

// batchFormat has CloseList and BeaconDraw since version 2.
var batchFormat = stored.Format{Kind: "line", Version: 2}

// formatOf returns the earliest version that has all the kinds of some records, so that a server of an earlier release
// can share the sales without a beacon.
func formatOf(records []Record) stored.Format {
	format := batchFormat
	if !slices.ContainsFunc(records, func(r Record) bool { return r.Kind > Seal }) {
		format.Version = 1
	}
	return format
}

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
		out = appendSKUs(out, r.SKUs)
	case CloseList:
		out = appendSKUs(out, r.SKUs)
	case BeaconDraw:
		out = appendText(out, r.Seed)
		out = appendDrand(out, r.Drand)
	}
	return out
}

func appendSKUs(out []byte, skus []string) []byte {
	out = binary.LittleEndian.AppendUint16(out, uint16(len(skus)))
	for _, sku := range skus {
		out = appendText(out, sku)
	}
	return out
}

func appendDrand(out []byte, round *draw.Drand) []byte {
	out = appendText(out, round.ChainHash)
	out = binary.LittleEndian.AppendUint64(out, round.AnnouncedRound)
	out = binary.LittleEndian.AppendUint64(out, round.Round)
	out = binary.LittleEndian.AppendUint64(out, uint64(round.DueAt.UnixMilli()))
	out = binary.LittleEndian.AppendUint64(out, uint64(round.PublishedAt.UnixMilli()))
	out = appendText(out, round.Signature)
	return appendText(out, round.Randomness)
}

// Encode returns records as one batch of the journal.
func Encode(records []Record) []byte {
	data := make([]byte, 0, 64*len(records))
	for i := range records {
		data = records[i].Append(data)
	}
	return stored.Wrap(formatOf(records), data)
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
		if d.isShort || record.Kind < Admit || record.Kind > BeaconDraw {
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
		r.ID = EntryID(d.uint64())
		r.Device = Device(d.take(len(r.Device)))
		r.Item = d.uint16()
		r.Quantity = d.uint16()
		r.Tier = d.uint8()
	case Draw:
		r.Seed = []byte(d.text())
		r.SKUs = d.skus()
	case CloseList:
		r.SKUs = d.skus()
	case BeaconDraw:
		r.Seed = []byte(d.text())
		r.Drand = &draw.Drand{
			ChainHash:      d.text(),
			AnnouncedRound: d.uint64(),
			Round:          d.uint64(),
			DueAt:          d.time(),
			PublishedAt:    d.time(),
			Signature:      d.text(),
			Randomness:     d.text(),
		}
	}
	return r
}

func (d *decoder) skus() (skus []string) {
	for count := d.uint16(); count > 0 && !d.isShort; count-- {
		skus = append(skus, d.text())
	}
	return skus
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

func (d *decoder) uint8() uint8    { return d.take(1)[0] }
func (d *decoder) uint16() uint16  { return binary.LittleEndian.Uint16(d.take(2)) }
func (d *decoder) uint64() uint64  { return binary.LittleEndian.Uint64(d.take(8)) }
func (d *decoder) time() time.Time { return time.UnixMilli(int64(d.uint64())).UTC() }
func (d *decoder) text() string    { return string(d.take(int(d.uint16()))) }
