package config

import (
	"time"

	"github.com/brisk/brisk/internal/trending/sketch"
)

// Stream are one stream's settings.
type Stream struct {
	Window, Bucket time.Duration
	Epsilon, Delta float64
	Shape          sketch.Shape
	// IsPublic lets anyone read its keys.
	IsPublic bool
}
