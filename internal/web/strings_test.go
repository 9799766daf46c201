package web

import (
	"slices"
	"testing"
)

func TestEachTranslationHasEveryStringWithItsPlaceholders(t *testing.T) {
	english := stringsByLanguage["en"]
	placeholders := func(text string) []string { return slices.Sorted(slices.Values(placeholder.FindAllString(text, -1))) }
	for language, own := range stringsByLanguage {
		if len(own) != len(english) {
			t.Errorf("%s has %d strings, and English has %d", language, len(own), len(english))
		}
		for key, text := range english {
			if own[key] == "" || !slices.Equal(placeholders(own[key]), placeholders(text)) {
				t.Errorf("%s has %q for %s, which is %q", language, own[key], key, text)
			}
		}
	}
}
