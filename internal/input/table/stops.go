package table

import (
	"math/bits"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/input/cell"
)

// stops lists where a block's cells may end. Finding them all first, 64 bytes at
// a time, leaves no branch on each byte for the processor to mispredict.
type stops struct {
	// positions holds -1, then the place of each separator, line end and quote, then the block's length.
	positions []int32
	// specials holds the indexes in positions of all but the separators and the first.
	specials []int32
	// touching is not 0 if a space, a control or a byte of another script lies beside a stop.
	touching uint64
	// lastStop and lastBlank are 1 if the byte before the next stride is such.
	lastStop, lastBlank uint64
}

const (
	stride = 64
	// slack is how far past the last position a scan may write.
	slack = 16
)

// arePlain reports whether no cell of the block needs trimming.
func (s *stops) arePlain() bool { return s.touching == 0 }

func (s *stops) find(text string, separator byte) {
	*s = stops{
		positions: append(intern.Room(s.positions[:0], len(text)+stride+slack), -1),
		specials:  intern.Room(s.specials[:0], len(text)+stride),
		lastStop:  1,
	}
	whole := len(text) - len(text)%stride
	scan(s, text[:whole], 0, separator)

	// A line end after the text makes its end a stop like any other.
	var last [stride]byte
	rest := copy(last[:], text[whole:])
	last[rest] = '\n'
	for i := rest + 1; i < stride; i++ {
		last[i] = 'x'
	}
	scanWords(s, string(last[:]), whole, separator)
}

// scanWords adds the stops of some whole strides, which start at base in their block.
func scanWords(s *stops, text string, base int, separator byte) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	// gather moves the top bit of each byte into one byte.
	gather := func(word uint64) uint64 { return word & tops >> 7 * 0x0102040810204080 >> 56 }
	for ; text != ""; text, base = text[stride:], base+stride {
		var found, specials, blanks uint64
		for i := 0; i < stride; i += 8 {
			word := cell.Word(text[i:])
			low := word &^ tops
			// The sum carries into a byte's top bit unless the byte matches.
			differs := func(b byte) uint64 { return (low ^ uint64(b)*ones) + 0x7f*ones | word }
			ordinary := differs('\n') & differs('\r') & differs('"')
			specials |= gather(^ordinary) << i
			found |= gather(^(ordinary & differs(separator))) << i
			blanks |= gather(^(low+(0x7f-' ')*ones)|word) << i
		}
		blanks &^= found
		s.touching |= blanks&(found<<1|s.lastStop) | found&(blanks<<1|s.lastBlank)
		s.lastStop = found >> 63
		s.lastBlank = blanks >> 63
		for ; found != 0; found &= found - 1 {
			if found&-found&specials != 0 {
				s.specials = append(s.specials, int32(len(s.positions)))
			}
			s.positions = append(s.positions, int32(base+bits.TrailingZeros64(found)))
		}
	}
}
