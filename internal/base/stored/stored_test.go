package stored

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

var format = Format{Kind: "test", Version: 2}

func TestEveryFlippedOrMissingByteIsDetected(t *testing.T) {
	sections := Sections{[]byte("abc"), {}, []byte("12345678")}
	var streamed bytes.Buffer
	w := NewWriter(&streamed, format)
	for _, section := range sections {
		w.Section(section)
	}
	whole := Wrap(format, sections...)
	if got, err := Open(whole, format); errors.Join(err, w.Close()) != nil || !reflect.DeepEqual(got, sections) ||
		!bytes.Equal(streamed.Bytes(), whole) {
		t.Fatalf("got %q, %v", got, err)
	}
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 0x10
		for _, data := range [][]byte{flipped, whole[:i]} {
			if _, err := Open(data, format); !errors.Is(err, ErrDamaged) {
				t.Errorf("at byte %d: got %v", i, err)
			}
		}
	}
	for other, want := range map[Format]error{
		{Kind: "test", Version: 1}: ErrNewer, {Kind: "test", Version: 3}: nil, {Kind: "else", Version: 2}: ErrDamaged,
	} {
		if _, err := Open(whole, other); !errors.Is(err, want) {
			t.Errorf("as %v: got %v, want %v", other, err, want)
		}
	}
}

func TestColumnsOfEveryWidthKeepAndFindTheirNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for bits := range 65 {
		sorted := make([]uint64, 1+random.IntN(300))
		signed := []uint64{}
		for i := range sorted {
			sorted[i] = random.Uint64() >> (64 - bits)
			signed = append(signed, sorted[i]-1000)
		}
		slices.Sort(sorted)
		var first, second Column
		length, rest := ReadColumns(append(AppendColumns(nil, [][]uint64{sorted, signed}), "rest"...), &first, &second)
		if length != len(sorted) || string(rest) != "rest" {
			t.Fatalf("%d bits: got %d numbers before %q", bits, length, rest)
		}
		for i, value := range sorted {
			want, _ := slices.BinarySearch(sorted, value+uint64(i%2))
			if first.At(i) != value || second.At(i) != signed[i] || first.Search(0, length, value+uint64(i%2)) != want {
				t.Fatalf("%d bits: number %d differs", bits, i)
			}
		}
	}
}

// Anyone can make a sound checksum, so what is under it must not be trusted either.
func FuzzSections(f *testing.F) {
	whole := Wrap(format, []byte("abc"), nil)
	f.Add(whole[headerBytes : len(whole)-word])
	f.Fuzz(func(t *testing.T, content []byte) {
		var out bytes.Buffer
		w := NewWriter(&out, format)
		w.write(content)
		_ = w.Close()
		if sections, err := Open(out.Bytes(), format); err == nil && len(Wrap(format, sections...)) != out.Len() {
			t.Errorf("%q opens as %q", content, sections)
		}
	})
}
