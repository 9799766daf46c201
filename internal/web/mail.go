package web

import (
	"cmp"

	"github.com/brisk/brisk/internal/config"
)

// usualAccent is that of base.css.
const usualAccent = "#4338ca"

// AccentOnLight returns the shop's colour, dark enough to carry white text.
func AccentOnLight(s *config.Pages) string { return legible(cmp.Or(s.Accent, usualAccent), false) }

// DirectionOf returns the value of the attribute dir for a language.
func DirectionOf(language string) string { return directionOf(language) }
