package cell

import (
	"errors"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/currency"
	"golang.org/x/text/unicode/norm"

	"github.com/brisk/brisk/internal/base/decimal"
)

// Mark is the character that a file puts before decimals: '.', ',' or 0 for unknown.
type Mark byte

// Number reads a number such as 12, -1.5, (3), $1,234.50 or 1 234,5 € and
// returns it times 10^places, with any sign or word written beside it. The mark
// matters only for the likes of 1,234; without one, they are ErrAmbiguous.
func Number(text string, places int, mark Mark) (value int64, label string, err error) {
	if value, ok := plainNumber(text, places, mark); ok {
		return value, "", nil
	}
	if IsFailedFormula(text) {
		return 0, "", errors.New("is a formula without a result")
	}
	digits, label, negative := splitNumber(text)
	digits, err = withoutGroups(digits, mark)
	if err != nil {
		return 0, "", err
	}
	value, err = decimal.Parse(digits, places)
	if negative {
		value = -value
	}
	return value, label, err
}

// plainNumber is the quick way for what nearly every cell holds: 12 or 12.50.
func plainNumber(text string, places int, mark Mark) (value int64, ok bool) {
	if len(text) == 0 || len(text) > 12 {
		return 0, false
	}
	decimals := 0
	for i := range len(text) {
		if digit := text[i] - '0'; digit <= 9 {
			value = value*10 + int64(digit)
			continue
		}
		if text[i] != '.' || decimals > 0 || i == len(text)-1 {
			return 0, false
		}
		decimals = len(text) - 1 - i
	}
	if decimals > places || decimals == 3 && mark != '.' {
		return 0, false
	}
	return value * decimal.Pow10[places-decimals], true
}

var minusSigns = strings.NewReplacer("\u2212", "-", "\u2013", "-", "\u2019", "'")

// splitNumber separates the digits from the minus sign or brackets, and from the text around them.
func splitNumber(text string) (digits, label string, negative bool) {
	if !isPrintableASCII(text) {
		text = minusSigns.Replace(norm.NFKC.String(text))
	}
	start := strings.IndexFunc(text, isDigit)
	end := strings.LastIndexFunc(text, isDigit) + 1
	if start < 0 {
		return "", "", false
	}
	// .5 begins at its mark, but Rs.5 does not.
	followsMark := start > 0 && (text[start-1] == '.' || text[start-1] == ',')
	if followsMark && (start == 1 || !unicode.IsLetter(rune(text[start-2]))) {
		start--
	}
	before := text[:start]
	after := text[end:]
	for _, noCents := range []string{",-", ".-", "."} {
		after = strings.TrimPrefix(after, noCents)
	}
	around := before + after
	if strings.Contains(before, "(") && strings.Contains(after, ")") {
		around = strings.Replace(strings.Replace(around, "(", "-", 1), ")", "", 1)
	}
	negative = strings.Contains(around, "-")
	if !negative {
		around = strings.Replace(around, "+", "", 1)
	}
	return text[start:end], strings.TrimSpace(strings.Replace(around, "-", "", 1)), negative
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// groupedDigits allows groups of three, and India's groups of two before the last.
var groupedDigits = regexp.MustCompile(
	`^[1-9]\d{0,2}(?:(?:[ ']\d{3})+|(?:\.\d{3})+|(?:,\d{3})+|(?:,\d{2})+,\d{3})$`)

// withoutGroups rewrites digits with a decimal point and no thousands separators.
func withoutGroups(digits string, mark Mark) (string, error) {
	switch shown, ambiguous := markOf(digits); {
	case !ambiguous:
		mark = shown
	case mark == 0:
		return "", ErrAmbiguous
	}
	whole, fraction, hasFraction := strings.Cut(digits, string(rune(mark)))
	if strings.ContainsAny(whole, "., '") {
		if !groupedDigits.MatchString(whole) {
			return "", decimal.ErrSyntax
		}
		whole = strings.Map(func(r rune) rune {
			if isDigit(r) {
				return r
			}
			return -1
		}, whole)
	}
	if hasFraction {
		return whole + "." + fraction, nil
	}
	return whole, nil
}

// markOf returns the decimal mark that digits show, or '.' if they have no separator.
func markOf(digits string) (mark Mark, ambiguous bool) {
	last := strings.LastIndexAny(digits, ".,")
	if last < 0 {
		return '.', false
	}
	mark = Mark(digits[last])
	if strings.IndexByte(digits, digits[last]) < last {
		return '.' + ',' - mark, false // A separator that repeats is for thousands, so the mark is the other.
	}
	return mark, len(digits)-last == 4 && last <= 3 && groupedDigits.MatchString(digits)
}

// MarkShown returns the decimal mark that a number proves its file to use, or 0.
func MarkShown(text string) Mark {
	if !strings.ContainsAny(text, ".,") {
		return 0
	}
	digits, _, _ := splitNumber(text)
	if _, _, err := Number(text, 0, 0); err != nil || !strings.ContainsAny(digits, ".,") {
		return 0
	}
	mark, _ := markOf(digits)
	return mark
}

// Unambiguous rewrites a number that a format has typed, and so written with a
// decimal point, so that Number needs no mark for it: 1.250 becomes 1.2500.
func Unambiguous(number string) string {
	if n := len(number); n > 4 && number[n-4] == '.' && decimal.IsDigits(number[n-3:]) {
		return number + "0"
	}
	return number
}

// currencySigns has the code of each sign. Those that several currencies share, such as $ and kr, stay as they are.
var currencySigns = map[string]string{
	"€": "EUR", "EURO": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₽": "RUB", "₺": "TRY", "₴": "UAH", "₪": "ILS",
	"฿": "THB", "₫": "VND", "₱": "PHP", "₦": "NGN",
	"ZŁ": "PLN", "KČ": "CZK", "FT": "HUF", "LEI": "RON", "RP": "IDR", "RM": "MYR",
	"US$": "USD", "CA$": "CAD", "A$": "AUD", "AU$": "AUD", "NZ$": "NZD",
	"HK$": "HKD", "S$": "SGD", "R$": "BRL", "MX$": "MXN",
	"$": "$", "C$": "C$", "¥": "¥", "円": "JPY", "元": "CNY", "KR": "KR", "FR": "FR", "RS": "RS", "R": "R",
}

// Currency returns the code for a currency's sign or code, in upper case.
func Currency(label string) (code string, known bool) {
	code = strings.ToUpper(strings.TrimSuffix(label, "."))
	code = strings.Replace(code, " $", "$", 1) // eBay writes "AU $5".
	if named, isSign := currencySigns[code]; isSign {
		return named, true
	}
	iso := strings.Trim(code, "$€£¥ ")
	if _, err := currency.ParseISO(iso); err == nil {
		return iso, true
	}
	return code, false
}

// CheckPieces returns an error unless label is a word for "pieces". A measure
// is refused, because 500 g and 2 kg cannot be added as they stand.
func CheckPieces(label string) error {
	if label == "×" {
		return nil
	}
	switch Key(label) {
	case "x", "pc", "pcs", "piece", "pieces", "ea", "each", "unit", "units", "item", "items", "st", "stk", "stuck":
		return nil
	}
	return errors.New("is not a plain number; remove the text beside it")
}
