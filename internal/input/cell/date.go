package cell

import (
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// DateOrder is how a file orders the numbers of a date such as 01/02/2026.
type DateOrder string

// The orders. YearFirst is needed only where years have two digits.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
	YearFirst  DateOrder = "ymd"
)

var errNoDate = errors.New("is not a date; write one such as 2026-10-31 14:05")

// ErrOtherOrder means that a date exists only with its day and month the other way round.
var ErrOtherOrder = errors.New("has its day and month the other way round")

// monthNames has English, German, French, Spanish, Italian, Dutch and Portuguese.
var monthNames = [12]string{
	"january januar janvier enero gennaio januari janeiro janner",
	"february februar fevrier febrero febbraio februari fevereiro",
	"march marz mars marzo maart marco mrz mrt",
	"april avril abril aprile",
	"may mai mayo maggio mei maio",
	"june juni juin junio giugno junho",
	"july juli juillet julio luglio julho",
	"august aout agosto augustus",
	"september septembre septiembre settembre setembro",
	"october oktober octobre octubre ottobre outubro",
	"november novembre noviembre novembro",
	"december dezember decembre diciembre dicembre dezembro",
}

// dateWords maps each word that a date may hold to its month, or to 0 if it says nothing.
var dateWords = func() map[string]int {
	words := map[string]int{}
	for _, filler := range strings.Fields("t at of de um a st nd rd th er 年 月 日 년 월 일 " +
		"mon tue tues wed thu thur thurs fri sat sun monday tuesday wednesday thursday friday saturday sunday") {
		words[Key(filler)] = 0
	}
	for i, names := range monthNames {
		for name := range strings.FieldsSeq(names) {
			for length := 3; length <= len(name); length++ {
				words[name[:length]] = i + 1
			}
		}
	}
	delete(words, "jui") // It may be juin or juillet.
	return words
}()

// dateParts splits a date into its numbers and any month that it spells out.
func dateParts(text string) (numbers []string, month int, ok bool) {
	text = norm.NFKC.String(text)
	for text != "" {
		digits := len(text) - len(strings.TrimLeftFunc(text, isDigit))
		letters := len(text) - len(strings.TrimLeftFunc(text, unicode.IsLetter))
		switch {
		case digits > 0:
			numbers = append(numbers, text[:digits])
			text = text[digits:]
		case letters > 0:
			named, known := dateWords[Key(text[:letters])]
			if !known || named > 0 && month > 0 {
				return nil, 0, false
			}
			month = max(month, named)
			text = text[letters:]
		case strings.IndexByte(" -/.,'", text[0]) >= 0:
			text = text[1:]
		default:
			return nil, 0, false
		}
	}
	return numbers, month, true
}

// parseDate returns the days since 1970. With no order, a date that fits both is ErrAmbiguous.
// shown is the order that the date proves, if any.
func parseDate(text string, order DateOrder) (days int64, shown DateOrder, err error) {
	numbers, month, ok := dateParts(text)
	if len(numbers) == 1 && len(numbers[0]) == 8 {
		numbers = []string{numbers[0][:4], numbers[0][4:6], numbers[0][6:]}
	}
	switch {
	case !ok:
	case month > 0 && len(numbers) == 2 && len(numbers[0]) == 4:
		days, ok = civilDays(numbers[0], strconv.Itoa(month), numbers[1])
	case month > 0 && len(numbers) == 2:
		days, ok = civilDays(numbers[1], strconv.Itoa(month), numbers[0])
	case month > 0 || len(numbers) != 3:
		ok = false
	case len(numbers[0]) == 4 || order == YearFirst:
		days, ok = civilDays(numbers[0], numbers[1], numbers[2])
	default:
		return yearLast(numbers, order)
	}
	if !ok {
		return 0, "", errNoDate
	}
	return days, "", nil
}

// yearLast is parseDate for three numbers of which the last is the year.
func yearLast(numbers []string, order DateOrder) (days int64, shown DateOrder, err error) {
	dayFirst, fitsDayFirst := civilDays(numbers[2], numbers[1], numbers[0])
	monthFirst, fitsMonthFirst := civilDays(numbers[2], numbers[0], numbers[1])
	switch {
	case fitsDayFirst && fitsMonthFirst:
		if order == "" && dayFirst != monthFirst {
			return 0, "", ErrAmbiguous
		}
		if order == MonthFirst {
			return monthFirst, "", nil
		}
		return dayFirst, "", nil
	case fitsDayFirst:
		days = dayFirst
		shown = DayFirst
	case fitsMonthFirst:
		days = monthFirst
		shown = MonthFirst
	default:
		return 0, "", errNoDate
	}
	if order != "" && order != shown {
		return 0, shown, ErrOtherOrder
	}
	return days, shown, nil
}

// civilDays reads a year of two digits as 1970 to 2069.
func civilDays(yearText, monthText, dayText string) (days int64, ok bool) {
	if len(yearText) != 2 && len(yearText) != 4 || len(monthText) > 2 || len(dayText) > 2 {
		return 0, false
	}
	year := smallNumber(yearText)
	month := smallNumber(monthText)
	day := smallNumber(dayText)
	if len(yearText) == 2 {
		year = 1970 + (year+30)%100
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return date.Unix() / secondsPerDay, date.Day() == day && int(date.Month()) == month
}

// smallNumber converts a few characters that are known to be digits.
func smallNumber(digits string) (value int) {
	for i := range len(digits) {
		value = value*10 + int(digits[i]-'0')
	}
	return value
}
