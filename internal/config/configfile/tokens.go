package configfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/brisk/brisk/internal/config"
)

// No error of this file quotes a value or a key, since a token may have been written in its place.

const maxTokenName = 64

var errTokenForm = errors.New("takes a token, {name: ann, token: a-secret} with a space after each colon, " +
	"or a list of those in [ ]")

type namedToken struct{ name, secret string }

func tokens(scope config.Scope) setter {
	return func(s *loader, value *yaml.Node) error {
		all, err := readTokens(value)
		secrets := make([]string, len(all))
		names := make([]string, len(all))
		for i, each := range all {
			secrets[i] = each.secret
			names[i] = each.name
		}
		if s.API.TokenNames == nil {
			s.API.TokenNames = map[config.Scope][]string{}
		}
		s.API.Tokens[scope] = secrets
		s.API.TokenNames[scope] = names
		return err
	}
}

func readTokens(value *yaml.Node) ([]namedToken, error) {
	value = withoutAlias(value)
	items := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		items = value.Content
	} else if value.Kind == yaml.ScalarNode && value.Tag != "!!null" {
		items = nil
		for secret := range strings.SplitSeq(value.Value, ",") {
			items = append(items, &yaml.Node{Kind: yaml.ScalarNode, Value: secret})
		}
	}
	all := make([]namedToken, len(items))
	for i, item := range items {
		var err error
		if item = withoutAlias(item); item.Kind == yaml.MappingNode {
			all[i], err = readNamedToken(item)
		} else {
			all[i].secret, err = readSecret(item)
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func withoutAlias(value *yaml.Node) *yaml.Node {
	if value.Kind == yaml.AliasNode {
		return value.Alias
	}
	return value
}

func readSecret(value *yaml.Node) (string, error) {
	secret := strings.TrimSpace(value.Value)
	if value.Kind != yaml.ScalarNode {
		return "", errTokenForm
	}
	if secret == "" || value.Tag == "!!null" {
		return "", errors.New("has an empty value")
	}
	return token(secret)
}

func readNamedToken(pairs *yaml.Node) (named namedToken, err error) {
	fields := map[string]*yaml.Node{}
	for pair := range slices.Chunk(pairs.Content, 2) {
		fields[pair[0].Value] = withoutAlias(pair[1])
	}
	if len(pairs.Content) != 4 || fields["name"] == nil || fields["token"] == nil {
		return named, errTokenForm
	}
	named.name = strings.TrimSpace(fields["name"].Value)
	isUnprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	if named.name == "" || utf8.RuneCountInString(named.name) > maxTokenName ||
		strings.ContainsFunc(named.name, isUnprintable) {
		return named, fmt.Errorf("a token's name is one line of 1 to %d characters", maxTokenName)
	}
	named.secret, err = readSecret(fields["token"])
	return named, err
}

// placedToken is a token with where the config has it.
type placedToken struct {
	namedToken
	place string
}

// checkTokens makes sure that the record of actions can tell who has used a token, and gives none away.
// A token without a name may be there twice, since it has the same fingerprint both times.
func checkTokens(api *config.API) error {
	var all []placedToken
	for _, scope := range slices.Sorted(maps.Keys(api.Tokens)) {
		for i, secret := range api.Tokens[scope] {
			place := fmt.Sprintf("token %d of tokens.%s", i+1, scope)
			all = append(all, placedToken{namedToken{api.TokenName(scope, i), secret}, place})
		}
	}
	for i, one := range all {
		for j, other := range all {
			switch {
			case one.name == other.secret:
				return fmt.Errorf("the name of %s is a token, and names are shown and logged; choose another", one.place)
			case i >= j:
			case one.name != "" && strings.EqualFold(one.name, other.name):
				return fmt.Errorf("%s and %s have the same name; give each its own, such as ann and ann-2",
					one.place, other.place)
			case one.secret == other.secret && one.name+other.name != "":
				return fmt.Errorf("%s and %s are the same, so nobody could tell who has used it; "+
					"make another with: openssl rand -hex 24", one.place, other.place)
			}
		}
	}
	return nil
}
