package configfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/ranking/board"
)

const maxBoards = 32

// loader is a Server that is being read.
type loader struct {
	config.Server
	// folder is what the paths that are being set are relative to.
	folder         string
	boards, rates  *yaml.Node
	badgeMinBuyers int
}

// LoadServer reads the settings strictly: the defaults, then the file if path is not empty, then the environment.
func LoadServer(path string, environment []string) (*config.Server, error) {
	s := &loader{}
	s.API.Tokens = map[config.Scope][]string{}
	for _, setting := range settings {
		if err := s.setText(&setting, setting.preset); err != nil {
			return nil, fmt.Errorf("the default of %s: %w", setting.name, err)
		}
	}
	s.IsListenGiven = false // that was its default
	err := s.settleBoards()
	if path != "" {
		s.folder = filepath.Dir(path)
		err = readFile(path, s.parse)
	}
	s.folder = ""
	if err != nil {
		return nil, err
	}
	if err := s.readEnvironment(environment); err != nil {
		return nil, err
	}
	if err := checkTokens(&s.API); err != nil {
		return nil, err
	}
	if (s.TLSCert == "") != (s.TLSKey == "") {
		return nil, errors.New("tls.cert and tls.key go together; set both, or neither")
	}
	if woo := &s.Hooks.WooAPI; !woo.IsSet() && woo.URL+woo.Key+woo.Secret != "" {
		return nil, errors.New("woocommerce.url, consumer_key and consumer_secret go together; set all, or none")
	}
	if err := s.chooseBoughtBoard(); err != nil {
		return nil, err
	}
	s.settleDomain()
	if err := s.settleMail(); err != nil {
		return nil, err
	}
	s.API.HasTurnstile = s.Sales.Turnstile.SiteKey != ""
	if s.Webhooks.URL != "" && len(s.Webhooks.Secrets) == 0 {
		return nil, errors.New("webhooks.url needs webhooks.secret; make one with: openssl rand -base64 32")
	}
	return &s.Server, nil
}

func (s *loader) parse(text []byte) error {
	top, err := parseYAML(text)
	if err != nil {
		return err
	}
	if err := checkOneDocument(text); err != nil {
		return err
	}
	return cmp.Or(s.readSection("", top), s.settleBoards())
}

func checkOneDocument(text []byte) error {
	documents := yaml.NewDecoder(bytes.NewReader(text))
	for count := 0; ; count++ {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || count > 0 && document.Content[0].Tag != "!!null" {
			return fmt.Errorf("line %d: a second document begins; remove the --- before it", document.Line)
		}
	}
}

func (s *loader) readSection(prefix string, section *yaml.Node) error {
	return eachSetting(section, func(key, value *yaml.Node) error {
		name := prefix + key.Value
		if at := slices.IndexFunc(settings, func(known setting) bool { return known.name == name }); at >= 0 {
			if err := settings[at].set(s, value); err != nil {
				return fmt.Errorf("line %d: %s: %w", key.Line, name, err)
			}
			return nil
		}
		if slices.ContainsFunc(settings, func(known setting) bool { return strings.HasPrefix(known.name, name+".") }) {
			return s.readSection(name+".", value)
		}
		if strings.ContainsAny(key.Value, ":= ") ||
			slices.Contains([]string{
				"tokens.", "shop.", "turnstile.", "webhooks.", "shopify.", "woocommerce.", "stripe.", "kafka.", "postgres.",
				"valkey.", "sales.", "catalog.", "mail.",
			}, prefix) {
			// The key may have a secret stuck to it.
			return fmt.Errorf("line %d: there is no such setting; write a name, a colon, a space and the value; %s",
				key.Line, advise(prefix, ""))
		}
		return fmt.Errorf("line %d: there is no setting %q; %s", key.Line, name, advise(prefix, key.Value))
	})
}

// advise says where a misplaced setting goes, or else which there are.
func advise(prefix, key string) string {
	var here []string
	for _, known := range settings {
		if before, _, found := strings.Cut("."+known.name+".", "."+strings.ToLower(key)+"."); found {
			return "write it as " + strings.TrimPrefix(before+"."+strings.ToLower(key), ".")
		}
		if rest, isHere := strings.CutPrefix(known.name, prefix); isHere {
			name, _, _ := strings.Cut(rest, ".")
			here = append(here, name)
		}
	}
	if key == "fallback" || !errors.Is(new(board.Board).Set(key, ""), board.ErrUnknownRule) {
		return "it is a rule, so move it into a board, under ranking.boards." + board.DefaultName
	}
	return "here there are " + strings.Join(slices.Compact(here), ", ")
}

func (s *loader) settleBoards() error {
	config := Default()
	if err := config.readBoards(s.boards, s.rates); err != nil {
		return err
	}
	if len(config.Boards) == 0 || len(config.Boards) > maxBoards {
		return fmt.Errorf("line %d: ranking.boards takes 1 to %d boards; leave it out for the usual two", s.boards.Line,
			maxBoards)
	}
	s.Ranking.Boards = map[string]*board.Board{}
	for name, rules := range config.Boards {
		if name == "" {
			return fmt.Errorf("line %d: a board has an empty name", s.boards.Line)
		}
		rules.BadgeMinBuyers = s.badgeMinBuyers
		s.Ranking.Boards[name] = &rules
	}
	return nil
}

// chooseBoughtBoard has one board count the buyers that badges tell of.
func (s *loader) chooseBoughtBoard() error {
	if s.API.Badge.MinBought == 0 {
		return nil
	}
	for _, rules := range s.Ranking.SortedBoards() {
		if rules.Window == board.Window(board.BoughtSpan) {
			rules.CountsBought = true
			return nil
		}
	}
	return errors.New("ranking.badge.bought_from needs a board with window: 30d; add one under ranking.boards")
}

func (s *loader) readEnvironment(environment []string) error {
	for _, pair := range environment {
		variable, text, _ := strings.Cut(pair, "=")
		at := slices.IndexFunc(settings, func(known setting) bool { return known.variable() == variable })
		if at < 0 && slices.ContainsFunc(settings, func(known setting) bool {
			section, _, inSection := strings.Cut(known.name, ".")
			// Other programs had these names before Brisk did, as Kubernetes has for a service called brisk-sales.
			isShared := slices.Contains([]string{
				"shop", "sales", "turnstile", "webhooks", "pages", "shopify", "woocommerce", "stripe", "kafka", "postgres",
				"valkey", "trending", "mail",
			}, section)
			return inSection && !isShared && strings.HasPrefix(variable, "BRISK_"+strings.ToUpper(section)+"_")
		}) {
			return fmt.Errorf("the environment variable %s is no setting's; brisk init lists them", variable)
		}
		if at < 0 || text == "" {
			continue
		}
		if err := cmp.Or(s.setText(&settings[at], text), s.settleBoards()); err != nil {
			return fmt.Errorf("%s: %w", variable, err)
		}
	}
	return nil
}

// setText takes a value that is not from a file. Only one in brackets or braces is read as YAML.
func (s *loader) setText(known *setting, text string) (err error) {
	value := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	if text == "" {
		return nil
	}
	if strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") {
		value, err = parseYAML([]byte(text))
		if err != nil {
			return err
		}
		// The parser stops at the first value's end, and would drop the rest.
		if checkOneDocument([]byte(text)) != nil {
			return errors.New("goes on after its closing bracket; put all of a list in one pair of [ ]")
		}
	}
	return known.set(s, value)
}

// Set overrides a setting, as a flag does.
func Set(server *config.Server, name, text string) error {
	known := settings[slices.IndexFunc(settings, func(known setting) bool { return known.name == name })]
	s := &loader{Server: *server}
	err := known.set(s, &yaml.Node{Kind: yaml.ScalarNode, Value: text})
	s.settleDomain()
	*server = s.Server
	return err
}
