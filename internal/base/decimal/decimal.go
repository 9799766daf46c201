// Package decimal holds exact fixed-point numbers: integers that carry a
// known number of decimal places. Nothing in it passes through a float.
package decimal

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

var (
	// ErrSyntax means that the text is not a plain decimal number.
	ErrSyntax = errors.New("is not a number")
	// ErrRange means that the number does not fit in 64 bits at its scale.
	ErrRange = errors.New("is too large")
)

// Pow10 holds every power of ten that fits an int64.
var Pow10 = [...]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// Parse reads a number such as -12.5 or 1.2e3 and returns it times 10^places,
// rounded half away from zero.
func Parse(text string, places int) (int64, error) {
	text, negative := strings.CutPrefix(text, "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		exponent, err := strconv.ParseInt(text[at+1:], 10, 16)
		if err != nil {
			return 0, ErrSyntax
		}
		text = text[:at]
		places += int(exponent)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	if len(whole)+len(fraction) == 0 || !IsDigits(whole) || !IsDigits(fraction) {
		return 0, ErrSyntax
	}
	digit := func(i int) int64 {
		switch {
		case i < 0 || i >= len(whole)+len(fraction):
			return 0
		case i < len(whole):
			return int64(whole[i] - '0')
		}
		return int64(fraction[i-len(whole)] - '0')
	}
	var value int64
	kept := len(whole) + places
	for i := range kept {
		if value > (math.MaxInt64-10)/10 {
			return 0, ErrRange
		}
		value = value*10 + digit(i)
	}
	if digit(kept) >= 5 {
		value++
	}
	if negative {
		value = -value
	}
	return value, nil
}

// IsDigits reports whether text holds nothing but ASCII digits. Empty text does.
func IsDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return true
}

// Append writes value ÷ 10^places without trailing zeros.
func Append(dst []byte, value int64, places int) []byte {
	size := uint64(value)
	if value < 0 {
		dst = append(dst, '-')
		size = -size
	}
	scale := uint64(Pow10[places])
	whole := size / scale
	fraction := size % scale
	if whole < 10 {
		dst = append(dst, '0'+byte(whole))
	} else {
		dst = strconv.AppendUint(dst, whole, 10)
	}
	if fraction == 0 {
		return dst
	}
	// Adding the scale keeps the fraction's leading zeros; its own 1 becomes the point.
	point := len(dst)
	dst = strconv.AppendUint(dst, scale+fraction, 10)
	dst[point] = '.'
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

// Format is Append to a new string.
func Format(value int64, places int) string {
	return string(Append(nil, value, places))
}
