package jsonfile

import (
	"slices"
	"testing"
)

const usualObject = `{"type":"sale","order_id":"10000001","line_id":2,"product_id":"P0012345","buyer_id":"U991",` +
	`"region":null,"units":1,"amount":-19.99,"ts":"2026-10-01T18:30:00Z"}`

var flatCases = map[string]bool{
	usualObject:                           true,
	`{ "é" : "grüße aus Köln", "": 0 }`:   true,
	`{"a":true,"a":false}`:                true,
	`{}`:                                  false,
	`{"a":1,}`:                            false,
	`{"a":01}`:                            false,
	`{"a":1.}`:                            false,
	`{"a":-}`:                             false,
	`{"a":1e3}`:                           false,
	`{"a":nullx}`:                         false,
	`{"a":"a long text with \" in it"}`:   false,
	"{\"a\":\"a long text with a\ttab\"}": false,
	`{"a":[1]}`:                           false,
	`{"a":1} {}`:                          false,
	`{"a":"cut sho`:                       false,
}

func TestOnlyASimpleValidObjectIsFlat(t *testing.T) {
	for text, want := range flatCases {
		if _, got := appendFlat(nil, text); got != want {
			t.Errorf("%s is flat: %t, want %t", text, got, want)
		}
	}
}

func FuzzAFlatObjectIsWhatTheDecoderReads(f *testing.F) {
	for text := range flatCases {
		f.Add(text[1:])
	}
	f.Fuzz(func(t *testing.T, rest string) {
		text := "{" + rest
		got, isFlat := appendFlat(nil, text)
		if !isFlat {
			return
		}
		var want []Member
		err := new(Walker).decodeFields(text, func(name string, value Value) error {
			want = append(want, Member{Name: name, Value: value})
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, and the decoder %q and %v", got, want, err)
		}
	})
}

func BenchmarkFields(b *testing.B) {
	var w Walker
	for name, fields := range map[string]func(string, func(string, Value) error) error{
		"flat": w.Fields, "decoder": w.decodeFields,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := fields(usualObject, func(string, Value) error { return nil }); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
