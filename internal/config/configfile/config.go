// Package configfile reads the settings of package config from a YAML file, the environment and flags, and checks them.
package configfile

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
)

const maxBytes = 1 << 20

// Config is the content of a config file.
type Config struct {
	Boards map[string]board.Board
	// Unused lists the settings outside the boards, which ranking a file has no use for.
	Unused []string
}

// enoughTopUnits is what one product of a category must have sold in a window for the default board to rank the
// category over that window. docs/operations/performance.md has the simulation that it was chosen by.
const enoughTopUnits = 100 * order.Unit

// Default returns the boards of a config that names none.
func Default() *Config {
	day := board.Default()
	month := board.Default()
	day.Window = board.Window(board.Day)
	day.Decay = board.NoDecay * 9 / 10
	day.BuyerCap = 5 * order.Unit
	day.Fallback = board.Fallback{
		Windows:       board.Windows{board.Window(7 * board.Day), board.Window(30 * board.Day)},
		BelowUnits:    board.DefaultBelowUnits,
		BelowTopUnits: enoughTopUnits,
	}
	month.Window = board.Window(30 * board.Day)
	month.BuyerCap = day.BuyerCap
	return &Config{Boards: map[string]board.Board{board.DefaultName: day, "month": month}}
}

// Load reads the boards of a config file. Its errors name the line.
func Load(path string) (config *Config, err error) {
	err = readFile(path, func(text []byte) (err error) {
		config, err = Parse(text)
		return err
	})
	return config, err
}

func readFile(path string, parse func(text []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err == nil {
		err = parse(text)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// parseYAML returns a document's top node, which is null for an empty one.
func parseYAML(text []byte) (*yaml.Node, error) {
	if len(text) > maxBytes {
		return nil, errors.New("is larger than the limit of 1 MiB")
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, fmt.Errorf("%s; YAML is indented with spaces, and has a space after each colon",
			strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if len(document.Content) == 0 {
		return &yaml.Node{Tag: "!!null"}, nil
	}
	return document.Content[0], nil
}

// Parse reads the text of a config file.
func Parse(text []byte) (*Config, error) {
	top, err := parseYAML(text)
	if err != nil {
		return nil, err
	}
	config := Default()
	return config, eachSetting(top, func(key, value *yaml.Node) error {
		if key.Value == "ranking" {
			return config.readRanking(value)
		}
		return config.passOver(key, "", "ranking")
	})
}

// passOver notes a setting that is of no use here, unless it is a slip that would leave the boards unread.
func (c *Config) passOver(key *yaml.Node, section, wanted string) error {
	name := strings.ToLower(strings.TrimSpace(key.Value))
	if name == "boards" || strings.HasPrefix(name, wanted[:len(wanted)-1]) {
		return fmt.Errorf("line %d: there is no setting %q here; boards go under ranking.boards, in lower case", key.Line,
			section+key.Value)
	}
	if name == "fallback" || !errors.Is(new(board.Board).Set(name, ""), board.ErrUnknownRule) {
		return fmt.Errorf("line %d: %q is a rule; move it into a board, under ranking.boards.%s", key.Line, key.Value,
			board.DefaultName)
	}
	c.Unused = append(c.Unused, section+key.Value)
	return nil
}

func (c *Config) readRanking(section *yaml.Node) error {
	var boards, rates *yaml.Node
	err := eachSetting(section, func(key, value *yaml.Node) error {
		switch key.Value {
		case "boards":
			boards = value
		case "rates":
			rates = value
		default:
			return c.passOver(key, "ranking.", "boards")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.readBoards(boards, rates)
}

// readBoards takes nil for a section that is not there.
func (c *Config) readBoards(boards, rates *yaml.Node) error {
	shared := board.Default()
	if rates != nil {
		if err := setRules(&shared, "rates.", rates); err != nil {
			return err
		}
	}
	if boards == nil {
		for name, rules := range c.Boards {
			rules.Rates = shared.Rates
			c.Boards[name] = rules
		}
		return nil
	}

	clear(c.Boards)
	return eachSetting(boards, func(name, settings *yaml.Node) error {
		rules := shared
		if err := setRules(&rules, "", settings); err != nil {
			return err
		}
		if err := rules.Validate(); err != nil {
			return fmt.Errorf("line %d: board %q: %w", name.Line, name.Value, err)
		}
		c.Boards[name.Value] = rules
		return nil
	})
}

func setRules(rules *board.Board, prefix string, settings *yaml.Node) error {
	return eachSetting(settings, func(key, value *yaml.Node) error {
		rule := prefix + key.Value
		text := value.Value
		switch {
		case value.Kind == yaml.MappingNode && prefix == "":
			return setRules(rules, rule+".", value)
		case value.Kind == yaml.SequenceNode && rule == "fallback.window":
			var windows []string
			if err := value.Decode(&windows); err != nil || len(windows) == 0 {
				return fmt.Errorf("line %d: %s takes a window, or a list such as [7d, 30d]", key.Line, rule)
			}
			text = strings.Join(windows, ",")
		case value.Kind == yaml.SequenceNode && (rule == "leave_out.channels" || rule == "leave_out.tags"):
			keywords, err := list(value)
			if err != nil {
				return fmt.Errorf("line %d: %s %w", key.Line, rule, err)
			}
			text = strings.Join(keywords, ",")
		case value.Kind != yaml.ScalarNode:
			return fmt.Errorf("line %d: %s takes one value", key.Line, rule)
		}
		if err := rules.Set(rule, text); err != nil {
			return fmt.Errorf("line %d: %s: %w", key.Line, rule, err)
		}
		return nil
	})
}

// eachSetting visits a mapping's pairs in the order of their lines. A section may be empty.
func eachSetting(section *yaml.Node, visit func(key, value *yaml.Node) error) error {
	if section.Tag == "!!null" {
		return nil
	}
	// Decoding resolves merges, and refuses repeated keys and runaway aliases.
	var pairs map[string]yaml.Node
	if section.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: expected settings of the form name: value", section.Line)
	}
	if err := section.Decode(&pairs); err != nil {
		return errors.New(strings.TrimSpace(strings.TrimPrefix(err.Error(), "yaml: unmarshal errors:")))
	}
	names := slices.Sorted(maps.Keys(pairs))
	slices.SortStableFunc(names, func(a, b string) int { return pairs[a].Line - pairs[b].Line })
	for _, name := range names {
		value := pairs[name]
		key := &yaml.Node{Value: name, Line: value.Line}
		for i := 0; i < len(section.Content); i += 2 {
			if section.Content[i].Value == name {
				key = section.Content[i]
			}
		}
		if value.Kind == yaml.AliasNode {
			value = *value.Alias
		}
		if err := visit(key, &value); err != nil {
			return err
		}
	}
	return nil
}

// Board returns the named board. Without a name it returns the default, or the only one.
func (c *Config) Board(name string) (board.Board, error) {
	names := slices.Sorted(maps.Keys(c.Boards))
	if name == "" {
		name = board.DefaultName
		if len(names) == 1 {
			name = names[0]
		}
	}
	rules, found := c.Boards[name]
	if !found {
		return rules, fmt.Errorf("there is no board %q; choose with --board from %q", name, names)
	}
	return rules, nil
}
