// Package cell reads one value as people write it: text, ids, numbers and
// times. Where a value has two readings it says so.
package cell

import (
	"errors"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/brisk/brisk/internal/base/decimal"
)

// ErrAmbiguous means that a value cannot be read without knowing the file's convention.
var ErrAmbiguous = errors.New("has two readings")

// Trim removes the spaces around a value, the invisible ones too.
func Trim(text string) string {
	if text == "" || text[0]-'!' <= '~'-'!' && text[len(text)-1]-'!' <= '~'-'!' {
		return text
	}
	return trimBlanks(text)
}

func trimBlanks(text string) string {
	return strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || r == 0 || r == '\ufeff' || r == '\u200b' || r == '\x1a'
	})
}

var terminalCodes = regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]")

// Text tidies a name, so that it compares equal however it was saved: accents
// are composed, and every kind of space and control becomes a plain space.
func Text(text string) string {
	if isPrintableASCII(text) {
		return text
	}
	text = strings.ReplaceAll(terminalCodes.ReplaceAllString(text, ""), "\r\n", " ")
	return Trim(norm.NFC.String(strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)))
}

func isPrintableASCII(text string) bool {
	const ones = 0x0101010101010101
	for ; len(text) >= 8; text = text[8:] {
		// A byte below a space borrows into its top bit, and DEL carries into it.
		if word := Word(text); (word|(word-' '*ones)|(word+ones))&(0x80*ones) != 0 {
			return false
		}
	}
	for i := range len(text) {
		if text[i]-' ' > '~'-' ' {
			return false
		}
	}
	return true
}

// Word returns the first 8 bytes of text, the first one lowest.
func Word(text string) uint64 {
	_ = text[7]
	return uint64(text[0]) | uint64(text[1])<<8 | uint64(text[2])<<16 | uint64(text[3])<<24 |
		uint64(text[4])<<32 | uint64(text[5])<<40 | uint64(text[6])<<48 | uint64(text[7])<<56
}

// Key reduces a header or a keyword to its letters and digits, in lower case and without accents.
func Key(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKD.String(text))
}

// ID undoes the two ways that exports protect an id's leading zeros: ="007" and '007.
func ID(text string) string {
	switch {
	case len(text) < 2:
	case text[0] == '\'' && decimal.IsDigits(text[1:]):
		return text[1:]
	case text[0] == '=' && len(text) > 2 && text[1] == '"' && text[len(text)-1] == '"':
		return text[2 : len(text)-1]
	}
	return text
}

var (
	scientific = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+\d\d$`)
	// R writes a whole number so wherever that is shorter, as in 1e+05, and loses nothing below 15 digits.
	// Spreadsheets write a capital E, and the programs that round with a small one keep six digits.
	exactScientific = regexp.MustCompile(`^\d([.,]\d{1,4})?e\+(0\d|1[0-4])$`)
)

// IsRounded reports whether an id looks like a long number that a spreadsheet has rounded to 1.2E+15.
func IsRounded(id string) bool {
	return len(id) > 4 && id[len(id)-3] == '+' && scientific.MatchString(id) && !exactScientific.MatchString(id)
}

// IsNull reports whether text is how a database or a spreadsheet writes "no value".
func IsNull(text string) bool {
	switch text {
	case "", "-", "--", "NULL", "null", "Null", `\N`, "N/A", "n/a", "NaN", "nan", "<NA>":
		return true
	}
	return IsFailedFormula(text)
}

// Uncomputed stands for a formula that was saved without its result.
const Uncomputed = "#UNCOMPUTED!"

// IsFailedFormula reports whether text is a spreadsheet's error value.
func IsFailedFormula(text string) bool {
	switch text {
	case "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", Uncomputed:
		return true
	}
	return false
}

// IsBlank reports whether a number's cell says that there is none. A failed formula hides a number, so it is not blank.
func IsBlank(text string) bool { return IsNull(text) && !IsFailedFormula(text) }

// IsZero reports whether a cell holds a number that is 0.
func IsZero(text string) bool {
	return strings.Contains(text, "0") && !strings.ContainsAny(text, "123456789")
}

// SaysNo reports whether a cell that may hold a yes, a count, money or a date holds a no, a zero or nothing.
func SaysNo(text string) bool {
	if IsNull(text) || strings.HasPrefix(text, "0000-00-00") || strings.Trim(text, "0.,$€£ ") == "" {
		return true
	}
	isYes, err := Bool(text)
	if err != nil {
		return Key(text) == "nao"
	}
	return !isYes
}

// Bool reads yes or no in their usual spellings.
func Bool(text string) (value bool, err error) {
	switch text {
	case "0", "0.0":
		return false, nil
	case "1", "1.0":
		return true, nil
	}
	switch Key(text) {
	case "true", "t", "yes", "y", "x", "on", "ja", "wahr", "oui", "vrai", "si", "instock", "available":
		return true, nil
	case "false", "f", "no", "n", "off", "nein", "falsch", "non", "faux", "nee", "outofstock", "soldout":
		return false, nil
	}
	return false, errors.New("is neither yes nor no; write true or false")
}
