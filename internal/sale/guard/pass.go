package guard

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/queue"
)

const (
	maxTokenBytes = 8192
	// MaxDeviceBytes bounds a device's id.
	MaxDeviceBytes = 256
)

// Pass is what lets an account enter from one device, and read its place from any.
type Pass struct {
	Account string
	// QueueKey is the key of the sale's journal, so that a pass does not outlive the rules that gave it.
	QueueKey        int64
	Device          queue.Device
	Score           uint8
	Issued, Expires order.Time
}

const passFixedBytes = 3*8 + len(queue.Device{}) + 1

// DeviceOf returns what is kept of a device's id. It differs from sale to sale.
func DeviceOf(sale, id string) (queue.Device, error) {
	if id == "" || len(id) > MaxDeviceBytes {
		return queue.Device{}, refusal.New(refusal.InvalidBody, "device takes the device's id, of 1 to %d bytes",
			MaxDeviceBytes)
	}
	sum := sha256.Sum256(append(append(append(make([]byte, 0, 128), sale...), 0), id...))
	return queue.Device(sum[:]), nil
}

// SealPass returns a pass's token.
func (k *Keys) SealPass(sale string, pass *Pass) string {
	payload := make([]byte, 0, passFixedBytes+len(pass.Account)+sha256.Size)
	for _, number := range []int64{pass.QueueKey, int64(pass.Issued), int64(pass.Expires)} {
		payload = binary.BigEndian.AppendUint64(payload, uint64(number))
	}
	return k.seal(forPass, sale, append(append(append(payload, pass.Device[:]...), pass.Score), pass.Account...))
}

var errInvalidPass = refusal.New(refusal.InvalidPass,
	"this needs the header Authorization: Bearer PASS, with a pass that this server has given for this sale")

// OpenPass checks a pass's signature, and not its time.
func (k *Keys) OpenPass(sale, token string) (Pass, error) {
	payload := k.open(forPass, sale, token)
	if len(payload) <= passFixedBytes {
		return Pass{}, errInvalidPass
	}
	number := func(index int) int64 { return int64(binary.BigEndian.Uint64(payload[8*index:])) }
	return Pass{
		QueueKey: number(0), Issued: order.Time(number(1)), Expires: order.Time(number(2)),
		Device: queue.Device(payload[3*8:]), Score: payload[passFixedBytes-1], Account: string(payload[passFixedBytes:]),
	}, nil
}

// Receipt returns the proof that an entry was made, with all that it takes to make it again.
func (k *Keys) Receipt(sale string, lineKey int64, entry *queue.Record) string {
	return k.seal(forReceipt, sale, entry.Append(binary.BigEndian.AppendUint64(make([]byte, 0, 128), uint64(lineKey))))
}

// OpenReceipt returns the entry that a receipt is for, which must be the pass's own.
func (k *Keys) OpenReceipt(sale string, pass *Pass, token string) (*queue.Record, error) {
	if payload := k.open(forReceipt, sale, token); len(payload) > 8 &&
		int64(binary.BigEndian.Uint64(payload)) == pass.QueueKey {
		if acts, _ := queue.Parse(payload[8:]); len(acts) == 1 && acts[0].Account == pass.Account {
			return &acts[0], nil
		}
	}
	return nil, refusal.New(refusal.InvalidBody,
		"receipt is not one that this sale has given to this account; leave it out")
}

// Invitation returns a token that stands in for a shopper token, in one sale.
func (k *Keys) Invitation(sale, account string, expires order.Time) string {
	return k.seal(forInvitation, sale, append(binary.BigEndian.AppendUint64(nil, uint64(expires)), account...))
}
