package decimal

import (
	"errors"
	"math/big"
	"math/rand/v2"
	"regexp"
	"testing"
)

// rounded rounds half away from zero, as big.Rat's FloatString does.
func rounded(value *big.Rat) *big.Int {
	result, _ := new(big.Int).SetString(value.FloatString(0), 10)
	return result
}

var plainSyntax = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"0", "-12.5", "+.5", "5.", "0.0005", "-0.0005", "0.00049", "1.2e3", "12E-5", "9223372036854775807", "", ".", "1e", "--1", "1_0", "0x10",
	} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, text string, places uint8) {
		places %= 11
		got, err := Parse(text, int(places))
		want, isNumber := new(big.Rat).SetString(text[:min(len(text), 60)])
		if !plainSyntax.MatchString(text) || len(text) > 60 {
			if err == nil && !isNumber && len(text) < 6 {
				t.Fatalf("Parse(%q) = %d", text, got)
			}
			return
		}
		scaled := rounded(want.Mul(want, big.NewRat(Pow10[places], 1)))
		if errors.Is(err, ErrRange) && scaled.BitLen() >= 63 {
			return
		}
		if err != nil || scaled.Cmp(big.NewInt(got)) != 0 {
			t.Fatalf("Parse(%q, %d) = %d, %v; want %s", text, places, got, err, scaled)
		}
		if back, err := Parse(Format(got, int(places)), int(places)); back != got && !errors.Is(err, ErrRange) {
			t.Fatalf("Format(%d, %d) = %s", got, places, Format(got, int(places)))
		}
	})
}

func TestFormatHasNoTrailingZeros(t *testing.T) {
	for value, want := range map[int64]string{0: "0", 1: "0.001", -1500: "-1.5", 100000: "100", 12030: "12.03"} {
		if got := Format(value, 3); got != want {
			t.Errorf("Format(%d, 3) = %s, want %s", value, got, want)
		}
	}
	if got := string(Widen(1e18).Mul(-1e18).Add(Widen(-5e9)).Append(nil, 10)); got != "-100000000000000000000000000.5" {
		t.Errorf("a wide number is written as %s", got)
	}
}

func TestWideEqualsBigInt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() int64 { return int64(random.Uint64()) >> (1 + random.IntN(63)) }
	for range 20_000 {
		a := number()
		b := number()
		c := number()
		d := number()
		x := Widen(a).Mul(b)
		y := Widen(c).Mul(d)
		bigX := new(big.Int).Mul(big.NewInt(a), big.NewInt(b))
		bigY := new(big.Int).Mul(big.NewInt(c), big.NewInt(d))
		check := func(operation string, got Wide, want *big.Int) {
			if want.BitLen() < 127 && got.Big().Cmp(want) != 0 {
				t.Fatalf("%s of %d, %d, %d, %d = %s, want %s", operation, a, b, c, d, got.Big(), want)
			}
		}
		check("Mul", x, bigX)
		check("Mul", x.Mul(c), new(big.Int).Mul(bigX, big.NewInt(c)))
		check("Add", x.Add(y), new(big.Int).Add(bigX, bigY))
		check("Sub", x.Sub(y), new(big.Int).Sub(bigX, bigY))
		if d != 0 {
			check("MulDiv", x.MulDiv(c, d), rounded(new(big.Rat).SetFrac(new(big.Int).Mul(bigX, big.NewInt(c)), big.NewInt(d))))
		}
		if x.Cmp(y) != bigX.Cmp(bigY) {
			t.Fatalf("Cmp(%s, %s) = %d", bigX, bigY, x.Cmp(y))
		}
	}
}
