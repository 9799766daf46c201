package configfile

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"

	"github.com/brisk/brisk/internal/base/duration"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/catalogfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/server/refresh"
)

type (
	unitCount = order.Units
	logLevel  = slog.Level
)

// into returns the setter that parses one value into a field.
func into[T any](parse func(string) (T, error), field func(*loader) *T) setter {
	return func(s *loader, value *yaml.Node) (err error) {
		if value.Kind != yaml.ScalarNode {
			return errors.New("takes one value")
		}
		if value.Tag == "!!null" || strings.TrimSpace(value.Value) == "" {
			return errors.New("has no value; give it one, or remove the line")
		}
		*field(s), err = parse(strings.TrimSpace(value.Value))
		return err
	}
}

// list takes a list, or one value with commas.
func list(value *yaml.Node) ([]string, error) {
	items := []string{}
	if value.Kind == yaml.ScalarNode && value.Tag != "!!null" {
		items = strings.Split(value.Value, ",")
	} else if value.Kind != yaml.SequenceNode || value.Decode(&items) != nil {
		return nil, errors.New("takes a value, or a list such as [a, b]")
	}
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
		if items[i] == "" {
			return nil, errors.New("has an empty value")
		}
	}
	return items, nil
}

func path(field func(*loader) *string) setter {
	return func(s *loader, value *yaml.Node) error {
		return into(func(text string) (string, error) { return s.resolve(text), nil }, field)(s, value)
	}
}

func (s *loader) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.folder, path)
}

func location(field func(*loader) *string) setter {
	return func(s *loader, value *yaml.Node) error {
		return into(func(text string) (string, error) {
			if !strings.Contains(text, "://") {
				return s.resolve(text), nil
			}
			if parsed, err := url.Parse(text); err != nil || !refresh.IsURL(text) || parsed.Host == "" {
				return "", errors.New("is neither a path nor a URL that begins with http:// or https://")
			}
			return text, nil
		}, field)(s, value)
	}
}

func address(text string) (string, error) {
	_, port, err := net.SplitHostPort(text)
	if _, notPort := strconv.ParseUint(port, 10, 16); err != nil || notPort != nil {
		return "", fmt.Errorf("%q is not an address; write a host and a port, such as 127.0.0.1:8080 or :8080", text)
	}
	return text, nil
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if !slices.Contains(choices, strings.ToLower(text)) {
			return "", fmt.Errorf("takes one of %s, not %q", strings.Join(choices, ", "), text)
		}
		return strings.ToLower(text), nil
	}
}

func spanOrOff(text string) (time.Duration, error) {
	span, err := duration.Parse(text)
	if err != nil || span > 0 && span < time.Millisecond {
		return 0, fmt.Errorf("%q is not a span of time; write one such as 10s, 5m, 24h or 30d", text)
	}
	return span, nil
}

func span(text string) (time.Duration, error) {
	value, err := spanOrOff(text)
	if err == nil && value == 0 {
		return 0, errors.New("must be above zero")
	}
	return value, err
}

// timeOfDay returns -1 for off.
func timeOfDay(text string) (time.Duration, error) {
	if on, err := board.ParseSwitch(text); err == nil && !on {
		return -1, nil
	}
	at, err := time.Parse("15:04", text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a time of day; write one such as 03:30, or off", text)
	}
	return time.Duration(at.Hour())*time.Hour + time.Duration(at.Minute())*time.Minute, nil
}

func size(text string) (int64, error) {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes == 0 || bytes > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, fmt.Errorf("%q is not a size; write one such as 500MB or 8GB", text)
	}
	return int64(bytes), nil
}

func positive(text string) (int, error) {
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 {
		return 0, fmt.Errorf("%q is not a whole number above zero", text)
	}
	return number, nil
}

func share(text string) (float64, error) {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) || value < 0 || value > 1 {
		return 0, fmt.Errorf("%q is not a share; write a number from 0 to 1, such as 0.5", text)
	}
	return value, nil
}

func level(text string) (level slog.Level, err error) {
	_, err = oneOf("debug", "info", "warn", "error")(text)
	if err == nil {
		err = level.UnmarshalText([]byte(text))
	}
	return level, err
}

// token never quotes its text, which is a secret.
func token(text string) (string, error) {
	if strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("may hold only ASCII letters, digits and signs, without spaces")
	}
	return text, nil
}

func setRegions(s *loader, value *yaml.Node) error {
	regions, err := list(value)
	if len(regions) > config.MaxRankedRegions {
		return fmt.Errorf("has more than the limit of %d regions", config.MaxRankedRegions)
	}
	slices.Sort(regions)
	s.Ranking.Regions = slices.Compact(regions)
	if value.Value == "all" {
		s.Ranking.Regions = nil
	}
	return err
}

func setFacets(s *loader, value *yaml.Node) error {
	names, err := list(value)
	if err != nil {
		return err
	}
	s.Ranking.Facets, err = catalog.ParseFacets(names)
	return err
}

func timeZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	// A browser would not know what the server's "Local" is.
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("%q is not a time zone; write one such as Europe/Berlin or America/New_York", name)
	}
	return zone, nil
}

// boughtFrom returns 0 for off.
func boughtFrom(text string) (int, error) {
	const fewest = 10
	if on, err := board.ParseSwitch(text); err == nil && !on {
		return 0, nil
	}
	buyers, err := strconv.Atoi(text)
	if err != nil || buyers < fewest || buyers > board.MaxMinBuyers {
		return 0, fmt.Errorf("%q is not a number of buyers from %d to %d, or off", text, fewest, board.MaxMinBuyers)
	}
	return buyers, nil
}

func setOrigins(s *loader, value *yaml.Node) (err error) {
	s.API.Origins, err = list(value)
	for i, origin := range s.API.Origins {
		s.API.Origins[i] = strings.ToLower(strings.TrimSuffix(origin, "/"))
		if parsed, err := url.Parse(s.API.Origins[i]); origin != "*" && (err != nil || parsed.Host == "" ||
			parsed.Path != "" || strings.Contains(origin, "*")) {
			return fmt.Errorf("%q is not an origin; write one such as https://shop.example, or \"*\" for any", origin)
		}
	}
	return err
}

func addresses(field func(*loader) *[]string) setter {
	return func(s *loader, value *yaml.Node) (err error) {
		*field(s), err = list(value)
		return err
	}
}

func setCatalogMap(s *loader, value *yaml.Node) error {
	s.Catalog.Map = map[string]string{}
	return fillColumnMap(s.Catalog.Map, catalogfile.Schema, value)
}

func setCategoriesMap(s *loader, value *yaml.Node) error {
	s.Catalog.CategoriesMap = map[string]string{}
	return fillColumnMap(s.Catalog.CategoriesMap, catalogfile.CategorySchema, value)
}

func encodingName(name string) (string, error) { return name, source.CheckEncoding(name) }

func fillColumnMap(columns map[string]string, schema *table.Schema, value *yaml.Node) error {
	return eachSetting(value, func(key, column *yaml.Node) error {
		field, err := schema.FieldNamed(key.Value)
		if err != nil {
			return err
		}
		if column.Kind != yaml.ScalarNode {
			return fmt.Errorf("%s takes a column's name, or several with commas", key.Value)
		}
		columns[schema.Fields[field].Name] = column.Value
		return nil
	})
}
