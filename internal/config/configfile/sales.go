package configfile

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/brisk/brisk/internal/outbox"
)

const (
	maxSecrets        = 8
	maxChallengeTries = 1_000_000
)

// secrets takes one secret, whole, or a list. check may be nil.
func secrets(check func(string) error, field func(*loader) *[]string) setter {
	return func(s *loader, value *yaml.Node) error {
		all := []string{value.Value}
		if value.Kind != yaml.ScalarNode && value.Decode(&all) != nil || len(all) > maxSecrets {
			return fmt.Errorf("takes a secret, or a list of up to %d such as [new, old]", maxSecrets)
		}
		for _, secret := range all {
			if strings.TrimSpace(secret) == "" || value.Tag == "!!null" {
				return errors.New("has no value; give it one, or remove the line")
			}
			if check != nil && check(secret) != nil {
				return check(secret)
			}
		}
		*field(s) = all
		return nil
	}
}

// webAddress never quotes its text, which may hold a secret.
func webAddress(text string) (string, error) {
	if parsed, err := url.Parse(text); err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" ||
		parsed.Host == "" {
		return "", errors.New("takes a URL that begins with https:// or http://")
	}
	return text, nil
}

func stripeKey(text string) (string, error) {
	if strings.HasPrefix(text, "pk_") || strings.HasPrefix(text, "whsec_") {
		return "", errors.New("takes a secret or a restricted key, which begins with sk_ or rk_")
	}
	return token(text)
}

func tries(text string) (int, error) {
	count, err := positive(text)
	if count > maxChallengeTries {
		return 0, fmt.Errorf("is past the limit of %d", maxChallengeTries)
	}
	return count, err
}

func setProxies(s *loader, value *yaml.Node) error {
	networks, err := list(value)
	s.API.Proxies = nil
	for _, text := range networks {
		network, notNetwork := netip.ParsePrefix(text)
		if address, err := netip.ParseAddr(text); err == nil {
			network = netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
		} else if notNetwork != nil || network.Addr().Is4In6() {
			return fmt.Errorf("%q is not an address or a network; write one such as 127.0.0.1 or 10.0.0.0/8", text)
		}
		s.API.Proxies = append(s.API.Proxies, network)
	}
	return err
}

func setWebhookTypes(s *loader, value *yaml.Node) (err error) {
	s.Webhooks.Types = nil
	if value.Value == "all" {
		return nil
	}
	s.Webhooks.Types, err = list(value)
	for _, kind := range s.Webhooks.Types {
		if !slices.Contains(outbox.Types, kind) {
			return fmt.Errorf("there is no event %q; there are %s", kind, strings.Join(outbox.Types, ", "))
		}
	}
	return err
}
