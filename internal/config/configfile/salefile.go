package configfile

import (
	"bytes"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/sale/rule"
)

// LoadSale reads a sale's YAML or JSON file into what encodes as its JSON. The key "id" may stand beside the rules.
func LoadSale(path string) (rules map[string]any, err error) {
	err = readFile(path, func(text []byte) error {
		top, err := parseYAML(text)
		// YAML lacks some of JSON's escapes, which this spells out.
		if plain := jsontext.Value(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf"))); err != nil && len(text) <= maxBytes &&
			plain.Format() == nil {
			text = plain
			top, err = parseYAML(text)
		}
		if err == nil {
			err = checkOneDocument(text)
		}
		if err == nil {
			rules, err = readRules(top, reflect.TypeFor[rule.Rules]())
		}
		return err
	})
	return rules, err
}

// ruleType returns that of text for a name that is no rule's, which package sale then refuses.
func ruleType(owner reflect.Type, name string) reflect.Type {
	for field := range owner.Fields() {
		if field.Tag.Get("json") == name {
			return field.Type
		}
	}
	return reflect.TypeFor[string]()
}

// readRules goes by each rule's type and not by YAML's, to which the size 9.10 is 9.1 and the stock 010 is 8.
func readRules(section *yaml.Node, owner reflect.Type) (map[string]any, error) {
	rules := map[string]any{}
	return rules, eachSetting(section, func(key, value *yaml.Node) (err error) {
		kind := ruleType(owner, key.Value)
		switch {
		case value.Tag == "!!null" && strings.Trim(key.Value, "0123456789.") == "":
			err = fmt.Errorf("line %d: a comma ends a value, so %s stands alone; "+
				"write numbers without one, such as 1000 or 19.99", key.Line, key.Value)
		case value.Tag == "!!null" && value.Value == "" && key.Value == "invited":
			rules[key.Value] = []string{}
		case value.Tag == "!!null" || isUnset(key.Value, value.Value):
			rules[key.Value] = nil
		case value.Kind == yaml.SequenceNode && kind.Kind() == reflect.Slice:
			rules[key.Value], err = readRuleList(value, kind.Elem())
		case value.Kind != yaml.ScalarNode || kind.Kind() == reflect.Slice:
			// Not a fit value, and package sale says what would be.
			rules[key.Value] = struct{}{}
		default:
			rules[key.Value], err = ruleValue(kind, value.Value)
			if err != nil {
				err = fmt.Errorf("line %d: %s: %w", key.Line, key.Value, err)
			}
		}
		return err
	})
}

func readRuleList(list *yaml.Node, element reflect.Type) ([]any, error) {
	values := []any{}
	for _, node := range list.Content {
		if node.Kind == yaml.AliasNode {
			node = node.Alias
		}
		if element.Kind() != reflect.Struct {
			values = append(values, node.Value)
			continue
		}
		item, err := readRules(node, element)
		values = append(values, item)
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// isUnset takes the words that the manual has for these defaults.
func isUnset(name, text string) bool {
	word, hasWord := map[string]string{"invited": "all", "exclude_winners_of": "none", "closes_at": "never"}[name]
	return hasWord && text == word
}

// SaleRule returns a rule's value from its text, as a flag gives it.
func SaleRule(name, text string) (any, error) {
	if isUnset(name, text) {
		return nil, nil
	}
	return ruleValue(ruleType(reflect.TypeFor[rule.Rules](), name), text)
}

// A time as people type it, with a space for the T, no seconds, or a zone without its colon.
var typedTime = regexp.MustCompile(
	`^(\d{4}-\d\d-\d\d)[Tt ]+(\d\d:\d\d)(:\d\d(?:\.\d+)?)? *(?:([Zz]|UTC)|([+-]\d\d):?(\d\d))$`)

func ruleValue(kind reflect.Type, text string) (any, error) {
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	switch kind.Kind() {
	case reflect.Int:
		number, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("%q is not a whole number; write it in digits alone", text)
		}
		return number, nil
	case reflect.Float64:
		return share(strings.TrimSpace(text))
	case reflect.Bool:
		return board.ParseSwitch(strings.TrimSpace(text))
	case reflect.Slice:
		return list(&yaml.Node{Kind: yaml.ScalarNode, Value: text})
	case reflect.Struct:
		return standardTime(strings.TrimSpace(text)), nil
	}
	return strings.TrimSpace(text), nil
}

func standardTime(text string) string {
	parts := typedTime.FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	seconds := parts[3]
	zone := "Z"
	if seconds == "" {
		seconds = ":00"
	}
	if parts[4] == "" {
		zone = parts[5] + ":" + parts[6]
	}
	return parts[1] + "T" + parts[2] + seconds + zone
}
