package web

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/config"
)

// English is the original. The others are model-translated, as their "_note" says.
//
//go:embed strings
var stringFiles embed.FS

var languages = []string{"en", "de", "es", "fr"}

// UsualStrings returns Brisk's own strings as JSON: those of a language, or the English ones if there are none.
func UsualStrings(language string) []byte {
	text, _ := json.MarshalIndent(usualStringsOf(language), "", "  ") // it holds only text
	return append(text, '\n')
}

var stringsByLanguage = func() map[string]map[string]string {
	all := map[string]map[string]string{}
	for _, language := range languages {
		all[language] = readStrings(language)
	}
	return all
}()

// readStrings merges a language's files, of which each folder has one.
func readStrings(language string) map[string]string {
	merged := map[string]string{}
	// The files are embedded, so they can be read, and a test parses them.
	names, _ := fs.Glob(stringFiles, "strings/*/"+language+".json")
	for _, name := range names {
		text, _ := stringFiles.ReadFile(name)
		if err := json.Unmarshal(text, &merged); err != nil {
			panic(err)
		}
	}
	delete(merged, "_note")
	return merged
}

// baseLanguage turns de-CH into de.
func baseLanguage(tag string) string {
	base, _, _ := strings.Cut(strings.ToLower(cmp.Or(tag, "en")), "-")
	return base
}

func usualStringsOf(language string) map[string]string {
	if own := stringsByLanguage[baseLanguage(language)]; own != nil {
		return own
	}
	return stringsByLanguage["en"]
}

func directionOf(language string) string {
	if slices.Contains([]string{"ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"}, baseLanguage(language)) {
		return "rtl"
	}
	return "ltr"
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

// CheckString refuses a string that no page shows, and a {name} that would stay empty.
// board_NAME gives a board its words.
func CheckString(key, text string) error {
	usual, isKnown := stringsByLanguage["en"][key]
	if !isKnown && !strings.HasPrefix(key, "board_") {
		return fmt.Errorf("there is no string %q; brisk pages strings lists them", key)
	}
	for _, name := range placeholder.FindAllString(text, -1) {
		if !strings.Contains(usual, name) {
			return fmt.Errorf("%s cannot have %s; its usual text is %q", key, name, usual)
		}
	}
	return nil
}

// String returns the shop's own wording of a string, or else the usual one of its language.
func String(s *config.Pages, key string) string {
	return cmp.Or(s.Strings[key], usualStringsOf(s.Language)[key])
}

// pageStrings leaves out those of mails.
func pageStrings(s *config.Pages) map[string]string {
	all := maps.Clone(usualStringsOf(s.Language))
	maps.Copy(all, s.Strings)
	maps.DeleteFunc(all, func(key, _ string) bool { return strings.HasPrefix(key, "mail_") })
	return all
}

// withWidgetStrings fills the widgets' script with their strings in each language. The shop's are also under "".
func withWidgetStrings(script []byte, s *config.Pages) []byte {
	sources := maps.Clone(stringsByLanguage)
	sources[""] = pageStrings(s)
	sources[baseLanguage(s.Language)] = sources[""]
	words := map[string]map[string]string{}
	for language, all := range sources {
		words[language] = map[string]string{"badge": all["badge"], "bought": all["bought"], "all": all["all_categories"]}
	}
	encoded, _ := json.Marshal(words) // it holds only text
	return bytes.Replace(script, []byte("const WORDS = {};"), fmt.Appendf(nil, "const WORDS = %s;", encoded), 1)
}
