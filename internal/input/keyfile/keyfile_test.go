package keyfile

import (
	"context"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/testenv"
)

func keysIn(name, text string, options Options) (keys []string, _ error) {
	file, err := source.Received(context.Background(), name, strings.NewReader(text), int64(len(text)), "")
	if err == nil {
		_, err = Read(file, options, func(key string) { keys = append(keys, strings.Clone(key)) })
	}
	return keys, err
}

func TestKeysAreFoundOrTheCauseIsNamed(t *testing.T) {
	long := strings.Repeat("x", MaxKeyBytes+1)
	for _, test := range []struct{ name, column, text, want string }{
		{"a.txt", "", "\ufeffred mug\r\n\r\n a, b \rcafe\u0301", "red mug|a, b|café"},
		{"a.txt", "", "mug\ncaf\xe9", "a.txt: line 2: the key is not UTF-8; name the file's encoding, as in --encoding"},
		{"a.json", "", "[\"caf\xe9\"]", "a.json: near byte 1: the text is not UTF-8"},
		{"a.csv", "", "query,note\nmug,caf\xe9\n", "mug"},
		{"a.txt", "", "\xff\xfea\x00\n\x00b\x00", "a|b"},
		{"a.csv", "", "mug\ncup\n", "mug|cup"},
		{"a.csv", "", "Query\nmug\n", "mug"},
		{"a.csv", "", "ts;Search term\n1;\"a;b\"\n2;\n", "a;b"},
		{"a.txt", "q", "ts,q\n1,mug\n", "mug"},
		{"a.csv", "", "ts,q\n1,mug\n", "a.csv: found no column for key. Name it with --column COLUMN"},
		{"a.csv", "z", "ts,q\n1,mug\n", `a.csv: --column z: no column is called "z"`},
		{"a.json", "", `["a", 12345678901234567890, null, {"key": "b", "ts": {"x": []}}] {"keys": ["c"]}`, "a|12345678901234567890|b|c"},
		{"a.jsonl", "q", "{\"q\": \"a\"}\n{\"q\": null}\n", "a"},
		{"a.jsonl", "", `{"q": "a"}`, `a.jsonl: near byte 10: an object has no field "key"; name the field with --column`},
		{"a.json", "", `["a", "b"`, "a.json: near byte 9: unexpected EOF"},
		{"a.json", "", `["` + strings.Repeat(long, 3000) + `"]`, "a.json: near byte 1: a value is past the limit of 1 MiB"},
		{"a.txt", "", "a\n" + long, "a.txt: line 2: the key is past the limit of 1,024 bytes"},
		{"a.txt", "", strings.Repeat(long, 2000), "a.txt: line 1 is past the limit of 1 MiB"},
	} {
		keys, err := keysIn(test.name, test.text, Options{Column: test.column})
		if got := strings.Join(keys, "|"); err == nil && got != test.want ||
			err != nil && (!strings.HasPrefix(err.Error(), test.want) || !strings.HasPrefix(test.want, test.name)) {
			t.Errorf("%.40q: got %q, %v; want %q", test.text, got, err, test.want)
		}
	}
	if keys, err := keysIn("a.txt", long+"\na", Options{SkipBadRows: true}); err != nil || len(keys) != 1 {
		t.Errorf("got %q, %v", keys, err)
	}
}

func TestADoubtfulReadingIsWarnedOf(t *testing.T) {
	for text, want := range map[[2]string]*input.Remark{
		{"a.csv", "query,count\nhat,500\n"}: hasCounts, {"a.json", `{"key": "hat", "count": 5}`}: hasCounts,
		{"a.txt", "date,query\n1,hat\n"}: hasHeader, {"a.csv", "search\n\"air\nhat\nbig\"\n"}: severalLines,
	} {
		file, err := source.Received(t.Context(), text[0], strings.NewReader(text[1]), int64(len(text[1])), "")
		testenv.Must(t, err)
		outcome, err := Read(file, Options{}, func(string) {})
		testenv.Must(t, err)
		if !slices.ContainsFunc(outcome.List(), func(note *input.Note) bool { return note.Remark == want }) {
			t.Errorf("%q has the remarks %v", text, outcome.List())
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range []string{"a\r\nb\rc", "key,b\n\"x\",1", `[{"keys": ["a", 1]}]`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"a.txt", "a.csv", "a.json"} {
			keys, _ := keysIn(name, text, Options{})
			for _, key := range keys {
				if key == "" || len(key) > MaxKeyBytes || !utf8.ValidString(key) || strings.ContainsAny(key, "\r\n\x1b") {
					t.Errorf("%s gives the key %q", name, key)
				}
			}
		}
	})
}
