package guard

import (
	"net/netip"
	"slices"
	"strings"
)

// Proxies are the networks whose X-Forwarded-For is believed.
type Proxies []netip.Prefix

func parseAddress(text string) (netip.Addr, bool) {
	text = strings.TrimSpace(text)
	address, err := netip.ParseAddr(strings.Trim(text, "[]"))
	if err != nil {
		withPort, err := netip.ParseAddrPort(text)
		address = withPort.Addr()
		if err != nil {
			return netip.Addr{}, false
		}
	}
	return address.Unmap().WithZone(""), true
}

// Client returns the nearest address that is no trusted proxy's.
// What lies to the left of that is the client's own word.
func (p Proxies) Client(peer string, forwardedFor []string) netip.Addr {
	address, _ := parseAddress(peer)
	for _, header := range slices.Backward(forwardedFor) {
		for header != "" {
			comma := strings.LastIndexByte(header, ',')
			before, isAddress := parseAddress(header[comma+1:])
			if !isAddress || !p.has(address) {
				return address
			}
			address = before
			header = header[:max(comma, 0)]
		}
	}
	return address
}

func (p Proxies) has(address netip.Addr) bool {
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(address) })
}

// Forwards reports whether a client, as Client has returned it, says that it is a proxy for somebody else.
// Anybody can say so, so this is only for telling the operator.
func (p Proxies) Forwards(client netip.Addr, forwardedFor []string) bool {
	if len(forwardedFor) == 0 || p.has(client) {
		return false
	}
	first, _, _ := strings.Cut(forwardedFor[0], ",")
	origin, isAddress := parseAddress(first)
	return isAddress && origin != client
}

// IsInternal reports whether an address is of this machine or a private network, and so no shopper's on the internet.
func IsInternal(address netip.Addr) bool {
	return address.IsLoopback() || address.IsPrivate() || address.IsLinkLocalUnicast()
}

// Network returns what an address counts as: itself, or for IPv6 the /64 that one subscriber has.
func Network(address netip.Addr) string {
	if address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return address.String()
}
