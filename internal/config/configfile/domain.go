package configfile

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/idna"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/mail/mailbox"
)

// maxDomains keeps a server well within the 50 certificates a week that Let's Encrypt gives to one domain.
const maxDomains = 10

func setListen(s *loader, value *yaml.Node) error {
	s.IsListenGiven = true
	return into(address, func(s *loader) *string { return &s.Listen })(s, value)
}

func setPublicURL(s *loader, value *yaml.Node) error {
	s.IsPublicURLGiven = true
	return into(webAddress, func(s *loader) *string { return &s.API.PublicURL })(s, value)
}

// settleDomain sets the defaults that a domain changes.
func (s *loader) settleDomain() {
	if !s.ACME.IsOn() {
		return
	}
	if !s.IsListenGiven {
		s.Listen = ":443"
	}
	if !s.IsPublicURLGiven {
		s.API.PublicURL = "https://" + s.ACME.Domains[0]
		s.Sales.Mail.PublicURL = s.API.PublicURL
	}
}

func setDomains(s *loader, value *yaml.Node) error {
	texts, err := list(value)
	if err != nil {
		return err
	}
	if len(texts) > maxDomains {
		return fmt.Errorf("has more than the limit of %d names", maxDomains)
	}
	s.ACME.Domains = nil
	for _, text := range texts {
		name, err := domainName(text)
		if err != nil {
			return err
		}
		if !slices.Contains(s.ACME.Domains, name) {
			s.ACME.Domains = append(s.ACME.Domains, name)
		}
	}
	return nil
}

var domainProfile = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.VerifyDNSLength(true))

// domainName also takes a name as a browser's address bar gives it.
func domainName(text string) (string, error) {
	bare := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(text, "https://"), "http://"), "/")
	name, err := domainProfile.ToASCII(strings.TrimSuffix(bare, "."))
	if err != nil || !strings.Contains(name, ".") || strings.HasSuffix(name, ".") || net.ParseIP(name) != nil {
		return "", fmt.Errorf("%.80q is not a public name such as brisk.shop.example; "+
			"it cannot be an IP address, or have a port, a path or a *", text)
	}
	return name, nil
}

func loopbackAddress(text string) (string, error) {
	if _, err := address(text); err != nil || !config.IsLoopback(text) {
		return "", fmt.Errorf("%q is not an address of this machine alone, such as 127.0.0.1:8080", text)
	}
	return text, nil
}

func addressOrOff(text string) (string, error) {
	if strings.EqualFold(text, "off") {
		return "", nil
	}
	return address(text)
}

func directoryURL(text string) (string, error) {
	if !strings.HasPrefix(text, "https://") {
		return "", errors.New("takes the URL of an ACME directory, which begins with https://")
	}
	return webAddress(text)
}

func contactAddress(text string) (string, error) {
	parsed, err := mailbox.Parse(text)
	if err != nil {
		return "", fmt.Errorf("%q %w", text, err)
	}
	return parsed.Address, nil
}
