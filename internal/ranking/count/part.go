package count

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/prefetch"
)

const (
	// The tail grows in blocks, so that it is never copied.
	blockBits  = 9
	blockLines = 1 << blockBits
	// maxBlocks keeps the tail's positions, and twice as many bins, within 32 bits.
	maxBlocks = 1 << (30 - blockBits)
	// Product ids wait until there are enough to be worth bringing the part's table into the cache.
	maxWaitingBytes = 1 << 20
)

var errShardFull = errors.New("past the limit of 4 billion products, or of a billion lines of one product")

// part holds the lines of the products whose hash falls to it.
type part struct {
	mutex    sync.Mutex
	products intern.Table
	blocks   []block
	// numbered counts the tail's blocks whose lines have their product's number.
	numbered, waitingBytes int
}

// block is some lines in order of arrival.
type block struct {
	lines []line
	// Until the lines are numbered, ids holds each one's product id after a byte with its
	// length less one, and a line's product holds the half of that id's hash that a table uses.
	ids []byte
}

func (p *part) add(b block) error {
	if len(b.lines) == 0 {
		return nil
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.products.Len()+maxWaitingBytes > intern.MaxLen || len(p.blocks) == maxBlocks {
		return errShardFull
	}
	p.blocks = append(p.blocks, b)
	p.waitingBytes += len(b.ids)
	if p.waitingBytes > maxWaitingBytes {
		p.numberProducts()
	}
	return nil
}

// numberProducts interns the waiting ids.
func (p *part) numberProducts() {
	waiting := p.blocks[p.numbered:]
	if p.waitingBytes > p.products.Len() {
		p.products.Prefetch()
	}
	for i := range waiting {
		lines := waiting[i].lines
		ids := waiting[i].ids
		prefetch.All(ids)
		prefetch.All(lines)
		for j := range lines {
			id := unsafe.String(&ids[1], int(ids[0])+1)
			lines[j].product, _ = p.products.Add(id, intern.Hash(lines[j].product))
			ids = ids[1+len(id):]
		}
		waiting[i].ids = nil
	}
	p.numbered = len(p.blocks)
	p.waitingBytes = 0
}
