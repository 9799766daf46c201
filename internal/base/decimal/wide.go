package decimal

import (
	"cmp"
	"encoding/binary"
	"math/big"
	"math/bits"
	"strings"
)

// Wide is a signed 128-bit integer. Unlike big.Int it holds no pointer, so
// millions of them lie flat in one array.
type Wide struct {
	Hi int64
	Lo uint64
}

// Widen converts a 64-bit integer.
func Widen(value int64) Wide { return Wide{Hi: value >> 63, Lo: uint64(value)} }

// Int64 returns w as a 64-bit integer, and whether it fits.
func (w Wide) Int64() (int64, bool) { return int64(w.Lo), w.Hi == int64(w.Lo)>>63 }

// Add returns w + other.
func (w Wide) Add(other Wide) Wide {
	lo, carry := bits.Add64(w.Lo, other.Lo, 0)
	return Wide{Hi: w.Hi + other.Hi + int64(carry), Lo: lo}
}

// Sub returns w − other.
func (w Wide) Sub(other Wide) Wide {
	lo, borrow := bits.Sub64(w.Lo, other.Lo, 0)
	return Wide{Hi: w.Hi - other.Hi - int64(borrow), Lo: lo}
}

// Mul returns w × factor, which the caller's limits must keep within 128 bits.
func (w Wide) Mul(factor int64) Wide {
	hi, lo := bits.Mul64(w.Lo, uint64(factor))
	return Wide{Hi: int64(hi) + w.Hi*factor + int64(w.Lo)*(factor>>63), Lo: lo}
}

// MulDiv returns w × numerator ÷ denominator, rounded half away from zero.
func (w Wide) MulDiv(numerator, denominator int64) Wide {
	if numerator == denominator {
		return w
	}
	negative := (w.Hi < 0) != (numerator < 0) != (denominator < 0)
	if w.Hi < 0 {
		w = Wide{}.Sub(w)
	}
	factor := magnitude(numerator)
	divisor := magnitude(denominator)

	// The product takes three words; long division brings it back to two.
	carried, low := bits.Mul64(w.Lo, factor)
	high, middle := bits.Mul64(uint64(w.Hi), factor)
	middle, carry := bits.Add64(middle, carried, 0)
	hi, remainder := bits.Div64((high+carry)%divisor, middle, divisor)
	lo, remainder := bits.Div64(remainder, low, divisor)

	result := Wide{Hi: int64(hi), Lo: lo}
	if remainder >= divisor-remainder {
		result = result.Add(Widen(1))
	}
	if negative {
		return Wide{}.Sub(result)
	}
	return result
}

func magnitude(value int64) uint64 {
	if value < 0 {
		return -uint64(value)
	}
	return uint64(value)
}

// Cmp returns -1, 0 or 1 as w is below, equal to or above other.
func (w Wide) Cmp(other Wide) int {
	if w.Hi != other.Hi {
		return cmp.Compare(w.Hi, other.Hi)
	}
	return cmp.Compare(w.Lo, other.Lo)
}

// IsPositive reports whether w is above zero.
func (w Wide) IsPositive() bool { return w.Hi > 0 || w.Hi == 0 && w.Lo > 0 }

// Min returns the smaller of two numbers.
func Min(a, b Wide) Wide {
	if b.Cmp(a) < 0 {
		return b
	}
	return a
}

// Share returns w × part ÷ whole, rounded half up.
// None may be negative, and part must be at most whole, which must not be 0.
func (w Wide) Share(part, whole Wide) Wide {
	doubled := new(big.Int).Mul(w.Big(), part.Big())
	doubled.Lsh(doubled, 1).Add(doubled, whole.Big())
	share := doubled.Quo(doubled, new(big.Int).Lsh(whole.Big(), 1))
	var words [16]byte
	share.FillBytes(words[:])
	return Wide{Hi: int64(binary.BigEndian.Uint64(words[:8])), Lo: binary.BigEndian.Uint64(words[8:])}
}

// Float64 returns the nearest float, give or take a rounding.
func (w Wide) Float64() float64 {
	if small, fits := w.Int64(); fits {
		return float64(small)
	}
	return float64(w.Hi)*(1<<64) + float64(w.Lo)
}

// Big returns w as a big.Int.
func (w Wide) Big() *big.Int {
	result := big.NewInt(w.Hi)
	return result.Lsh(result, 64).Add(result, new(big.Int).SetUint64(w.Lo))
}

// Append writes w ÷ 10^places without trailing zeros.
func (w Wide) Append(dst []byte, places int) []byte {
	if small, fits := w.Int64(); fits {
		return Append(dst, small, places)
	}
	return append(dst, FormatRatio(w.Big(), big.NewInt(Pow10[places]), places)...)
}

// FormatRatio writes a ÷ b to at most the given places, rounded half away from zero.
func FormatRatio(a, b *big.Int, places int) string {
	text := new(big.Rat).SetFrac(a, b).FloatString(places)
	if places == 0 {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}
