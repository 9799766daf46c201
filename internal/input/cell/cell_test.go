package cell

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/brisk/brisk/internal/base/decimal"
)

func TestNumbers(t *testing.T) {
	for text, want := range map[string]string{
		"12": "12", "-3": "-3", "+3": "3", "007": "7", "12.": "12", ".5": "0.5", "-.5": "-0.5", "0.125": "0.125", "0,125": "0.125",
		"12,5":    "12.5",
		"1,234.5": "1234.5", "1.234,5": "1234.5", "1 234,5": "1234.5", "1\u00a0234,5": "1234.5", "1\u202f234": "1234", "1'234.50": "1234.5",
		"1’234":     "1234",
		"1,234,567": "1234567", "1.234.567": "1234567", "12,34,567": "1234567", "1234.567": "1234.567", "1234,567": "1234.567",
		"(3)": "-3", "3-": "-3", "−3": "-3", "１２": "12", "1.23450E+03": "1234.5", "1,5E+2": "150", "0.30000000000000004": "0.3",
		"0.00005":   "0.0001",
		"$1,234.50": "1234.5 $", "-$5": "-5 $", "$-5": "-5 $", "($5.00)": "-5 $", "12,50 €": "12.5 €", "EUR 5": "5 EUR", "Rs.5": "5 Rs.",
		"12,- €": "12 €", "3 pcs": "3 pcs",
	} {
		value, label, err := Number(text, 4, 0)
		if got := strings.TrimSpace(decimal.Format(value, 4) + " " + label); err != nil || got != want {
			t.Errorf("Number(%q) = %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{
		"", "-", "n/a", "NaN", "1,2,3", "1.2.3", "12 34", "1,23.5", "1.234,5.6", "2-3", "1/2", "2026-10-01", "1e99", "0x10", "1,234.567,8",
	} {
		if value, _, err := Number(text, 4, '.'); err == nil {
			t.Errorf("Number(%q) = %d", text, value)
		}
	}
}

func TestThreeDigitsAfterOneSeparatorNeedTheFilesMark(t *testing.T) {
	for _, c := range []struct {
		text         string
		point, comma int64
	}{{"1.234", 1_234, 1_234_000}, {"1,234", 1_234_000, 1_234}, {"-12,000", -12_000_000, -12_000}} {
		point, _, _ := Number(c.text, 3, '.')
		comma, _, _ := Number(c.text, 3, ',')
		if _, _, err := Number(c.text, 3, 0); !errors.Is(err, ErrAmbiguous) || point != c.point || comma != c.comma || MarkShown(c.text) != 0 {
			t.Errorf("%q gives %d, %d and %v", c.text, point, comma, err)
		}
	}
	for text, want := range map[string]Mark{"12,5": ',', "1.234.567": ',', "$0.99": '.', "1,234,567": '.', "12": 0, "1 234": 0, "a, b": 0} {
		if got := MarkShown(text); got != want {
			t.Errorf("MarkShown(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"12.50", "1.234,5", "($5)", "1e3", "Rs.5", "１２"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, label, err := Number(text, 4, '.')
		// Whatever is a plain decimal number must be read as one.
		if want, notPlain := decimal.Parse(text, 4); notPlain == nil && !strings.ContainsAny(text, "eE") && (err != nil || label != "" ||
			got != want) {
			t.Fatalf("Number(%q) = %d, %q, %v; want %d", text, got, label, err, want)
		}
	})
}

func inUTC(ms int64) string { return time.UnixMilli(ms).UTC().Format("2006-01-02 15:04:05.999") }

func berlin(t testing.TB) *time.Location {
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestTimes(t *testing.T) {
	times := Times{Zone: berlin(t)}
	for want, texts := range map[string][]string{
		"2026-10-13 12:05:00": {
			"2026-10-13T12:05:00Z", "2026-10-13t12:05:00z", "2026-10-13 14:05", "2026-10-13T14:05:00", "2026/10/13 14:05:00",
			"2026-10-13T17:35:00+05:30",
			"2026-10-13 08:05:00 -0400", "2026-10-13 14:05:00+02", "2026-10-13 12:05:00 UTC", "2026-10-13 12:05:00 +0000 UTC",
			"2026-10-13 05:05:00 PDT",
			"2026-10-13T14:05:00+02:00[Europe/Berlin]", "13/10/2026 14:05", "10/13/2026 2:05 PM", "10/13/26 2:05:00\u202fp.m.",
			"13.10.2026, 14:05 Uhr", "13-Oct-26 14:05",
			"Oct 13, 2026 2:05 pm", "October 13th, 2026 at 2:05 PM", "13. Oktober 2026 14:05", "13 oct. 2026 14:05", "2026年10月13日 14:05",
			"Tue, 13 Oct 2026 12:05:00 GMT", "Tue Oct 13 14:05:00 2026", "Tue Oct 13 2026 14:05:00 GMT+0200 (Central European Summer Time)",
			"20261013T120500Z", "20261013140500", "202610131405", "1791893100", "1791893100000", "1791893100000000", "1791893100000000000",
			"1.7918931E+09",
			"46308.586805555555", "46308,58681",
		},
		"2026-10-12 22:00:00": {
			"2026-10-13", "20261013", "13.10.2026", "13 October 2026", "46308", "10/13/2026 12:00 AM", "2026-10-12 24:00",
		},
		"2026-10-13 12:05:00.123": {"2026-10-13T12:05:00.123999Z", "2026-10-13 14:05:00,123", "1791893100.123"},
		"2026-10-13 12:00:00":     {"46308.58333", "46308.583333"},
		"2026-05-04 22:00:00":     {"05/05/2026"},
		"2026-01-13 11:00:00":     {"2026-01-13 12:00"},
		// The hour that repeats when summer time ends.
		"2026-10-25 00:30:00": {"2026-10-25 02:30 CEST"},
		"2026-10-25 01:30:00": {"2026-10-25 02:30 CET"},
	} {
		for _, text := range texts {
			if ms, err := times.Parse(text); err != nil || inUTC(ms) != want {
				t.Errorf("Parse(%q) = %s, %v; want %s", text, inUTC(ms), err, want)
			}
		}
	}
	for _, text := range []string{
		"", "today", "14:05", "2026", "12", "2026-02-30", "2026-13-01", "31/31/2026", "2026-10-13 25:00", "2026-10-13 14:60",
		"2026-10-13 14:05 PM",
		"2026-10-13 14:05 CST", "2026-10-13 14:05 +99:00", "2026-10-13 14", "Oct 2026", "########", "2026-10-13 14:05:00 x",
	} {
		if ms, err := times.Parse(text); err == nil {
			t.Errorf("Parse(%q) = %s", text, inUTC(ms))
		}
	}
}

func TestDateOrder(t *testing.T) {
	parse := func(text string, order DateOrder) (string, error) {
		ms, err := (&Times{Zone: time.UTC, Order: func() DateOrder { return order }}).Parse(text)
		return inUTC(ms)[:10], err
	}
	for order, want := range map[DateOrder]string{DayFirst: "2003-02-01", MonthFirst: "2003-01-02", YearFirst: "2001-02-03"} {
		if got, err := parse("01/02/03", order); err != nil || got != want {
			t.Errorf("%s gives %s, %v; want %s", order, got, err, want)
		}
	}
	if _, err := parse("01/02/2026", ""); !errors.Is(err, ErrAmbiguous) {
		t.Errorf("without an order: %v", err)
	}
	if _, err := parse("13/02/2026", MonthFirst); !errors.Is(err, ErrOtherOrder) {
		t.Errorf("against the order: %v", err)
	}
}

func TestDateAndTimeInTwoCells(t *testing.T) {
	times := Times{Zone: berlin(t)}
	for _, cells := range [][2]string{
		{"2026-10-13", "14:05"}, {"10/13/26", "2:05:00 PM"}, {"46308", "0.586805555555556"}, {"2026-10-13 00:00:00", "14:05"},
		{"2026-10-13", "12:05:00Z"}, {"2026-10-13", "2026-10-13T12:05:00Z"}, {"2026-10-13", "1899-12-30 14:05:00"},
	} {
		if ms, err := times.ParseTwo(cells[0], cells[1]); err != nil || inUTC(ms) != "2026-10-13 12:05:00" {
			t.Errorf("ParseTwo(%q) = %s, %v", cells, inUTC(ms), err)
		}
	}
	if ms, err := times.ParseTwo("2026-10-13", "Dinner"); err == nil {
		t.Errorf("a word as the time gives %s", inUTC(ms))
	}
}

func TestConsecutiveTimesEqualTheStandardLibrarys(t *testing.T) {
	random, zone := rand.New(rand.NewPCG(1, 1)), berlin(t)
	for _, zone := range []*time.Location{time.UTC, zone} {
		times, at := Times{Zone: zone}, time.Date(2026, 3, 28, 0, 0, 0, 0, time.UTC)
		for range 20_000 {
			at = at.Add(time.Duration(random.IntN(20)) * time.Second)
			text := []string{
				at.Format(time.RFC3339), at.In(zone).Format(time.DateTime), at.In(zone).Format("2006-01-02T15:04:05"),
				at.In(zone).Format(time.RFC3339),
			}[random.IntN(4)]
			if ms, err := times.Parse(text); err != nil || ms != at.UnixMilli() {
				t.Fatalf("Parse(%q) in %s = %s, %v", text, zone, inUTC(ms), err)
			}
		}
	}
}

func FuzzTime(f *testing.F) {
	for _, seed := range []string{
		"2026-10-13T12:05:00Z", "2026-10-13T17:35:00.5+05:30", "10/13/26 2:05 PM", "46308.5", "Tue Oct 13 14:05:00 2026", "20261013T120500Z",
		"1791893100", "2026-10-13 24:00:00", "2026-10-13 23:59:60",
	} {
		f.Add(seed, "14:05")
	}
	f.Fuzz(func(t *testing.T, text, clock string) {
		times := Times{Zone: time.UTC}
		_, _ = times.ParseTwo(text, clock)
		got, err := times.Parse(text)
		if fresh, freshErr := (&Times{Zone: time.UTC}).Parse(text); fresh != got && err == nil || (err == nil) != (freshErr == nil) {
			t.Fatalf("Parse(%q) depends on what came before: %d, %v", text, got, err)
		}
		wall, zone, slowErr := times.wallClock(text)
		if slowErr == nil {
			wall, slowErr = inZone(wall, zone, time.UTC)
		}
		if (err == nil) != (slowErr == nil) || err == nil && wall != got {
			t.Fatalf("Parse(%q) = %d, %v, but the long way gives %d, %v", text, got, err, wall, slowErr)
		}
		want, notStandard := time.Parse(time.RFC3339, text)
		if _, offset := want.Zone(); notStandard == nil && max(offset, -offset) <= 18*3600 && !strings.HasSuffix(text, ":60") && (err != nil ||
			got != want.UnixMilli()) {
			t.Fatalf("Parse(%q) = %s, %v; want %s", text, inUTC(got), err, want)
		}
	})
}

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"A plain long name": "A plain long name", "Cafe\u0301\u00a0mug": "Café mug", "two\r\nlines\there": "two lines here",
		"\x1b[31mred and long\x1b[0m": "red and long", "padded name\x00": "padded name", "delete\x7fcharacter": "delete character",
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func BenchmarkTime(b *testing.B) {
	const text = "2026-10-13T12:05:00Z"
	b.Run("brisk", func(b *testing.B) {
		times := Times{Zone: time.UTC}
		for b.Loop() {
			_, _ = times.Parse(text)
		}
	})
	b.Run("time", func(b *testing.B) {
		for b.Loop() {
			_, _ = time.Parse(time.RFC3339, text)
		}
	})
}

func TestIDs(t *testing.T) {
	for text, want := range map[string]string{"007": "007", `="007"`: "007", "'007": "007", "'tis": "'tis", "=": "=", `=""`: "", `="`: `="`} {
		if got := ID(text); got != want {
			t.Errorf("ID(%q) = %q, want %q", text, got, want)
		}
	}
	for id, want := range map[string]bool{
		"1.2E+15": true, "4,0128E+10": true, "4.0128e+10": false, "1E+15": true, "12E+15": false, "SKU+15": false, "1E15": false,
	} {
		if IsRounded(id) != want {
			t.Errorf("IsRounded(%q) is not %t", id, want)
		}
	}
}
