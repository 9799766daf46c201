package configfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/trending/sketch"
)

const (
	maxStreams, maxBuckets = 32, 288
	maxStreamBytes         = 2 << 30
	// maxSketchBytes keeps a piece well within what a database stores as one value.
	maxSketchBytes = 256 << 20
)

var streamName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

func setStreams(s *loader, value *yaml.Node) error {
	s.Trending = map[string]config.Stream{}
	return eachSetting(value, func(name, section *yaml.Node) (err error) {
		if !streamName.MatchString(name.Value) {
			return fmt.Errorf("%q is not a stream's name; use up to 64 letters, digits, dots, dashes and underscores",
				name.Value)
		}
		if len(s.Trending) == maxStreams {
			return fmt.Errorf("there are more than the limit of %d", maxStreams)
		}
		if s.Trending[name.Value], err = readStream(section); err != nil {
			return fmt.Errorf("%s: %w", name.Value, err)
		}
		return nil
	})
}

func readStream(section *yaml.Node) (config.Stream, error) {
	r := config.Stream{Window: time.Hour, Epsilon: 0.0001, Delta: 0.01}
	err := eachSetting(section, func(key, value *yaml.Node) (err error) {
		switch key.Value {
		case "window":
			r.Window, err = span(value.Value)
		case "bucket":
			r.Bucket, err = span(value.Value)
		case "epsilon":
			r.Epsilon, _ = strconv.ParseFloat(value.Value, 64) // ShapeFor refuses 0
		case "delta":
			r.Delta, _ = strconv.ParseFloat(value.Value, 64)
		case "public":
			r.IsPublic, err = board.ParseSwitch(value.Value)
		default:
			err = errors.New("there is no such rule; a stream takes window, bucket, epsilon, delta and public")
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key.Value, err)
		}
		return nil
	})
	if err != nil {
		return r, err
	}
	r.Shape, err = sketch.ShapeFor(r.Epsilon, r.Delta)
	if err != nil {
		return r, err
	}
	usual := []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour, board.Day}
	if at := slices.IndexFunc(usual, func(size time.Duration) bool {
		return r.Window%size == 0 &&
			r.Window/size <= 30
	}); r.Bucket == 0 && at >= 0 {
		r.Bucket = usual[at]
	}
	switch {
	case r.Window%time.Minute != 0 || r.Bucket < time.Second || r.Window%r.Bucket != 0 || r.Window/r.Bucket > maxBuckets:
		return r, fmt.Errorf("the window must be whole minutes, and 1 to %d buckets of a second or more; "+
			"set both, such as window: 24h, bucket: 1h", maxBuckets)
	case r.Shape.Bytes() > maxSketchBytes || r.Shape.Bytes()*int64(r.Window/r.Bucket) > maxStreamBytes:
		return r, errors.New("its sketches are past the limit of 256 MiB each, or 2 GiB together; " +
			"raise epsilon, or use longer buckets")
	}
	return r, nil
}
