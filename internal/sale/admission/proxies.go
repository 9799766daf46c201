package admission

import (
	"log/slog"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/brisk/brisk/internal/base/throttle"
	"github.com/brisk/brisk/internal/sale/guard"
)

// ProxyFault is a reason why shoppers are counted under a proxy's address, and so use up one ip_limit together.
type ProxyFault int

// The faults.
const (
	// UntrustedProxy sends X-Forwarded-For, but is not in trusted_proxies.
	UntrustedProxy ProxyFault = iota
	// SilentProxy is a private address that has passed a sale's ip_limit without sending X-Forwarded-For.
	SilentProxy
)

// ProxyFaults lists them.
var ProxyFaults = []ProxyFault{UntrustedProxy, SilentProxy}

func (f ProxyFault) String() string { return [...]string{"untrusted", "no_forwarded_for"}[f] }

// Advice names the cause and the way out.
func (f ProxyFault) Advice() string {
	if f == UntrustedProxy {
		return "shoppers come with X-Forwarded-For from an address that is not in trusted_proxies, so all behind it " +
			"share one ip_limit; if it is your proxy or CDN, add it to trusted_proxies and send SIGHUP"
	}
	return "shoppers have used up the ip_limit of a private address that sends no X-Forwarded-For; " +
		"if it is your proxy, have it send that header, add it to trusted_proxies and send SIGHUP"
}

// proxyWatch tells the operator of proxy faults. It only tells: to trust a header because it is sent would let every
// bot choose its own address. The zero value is ready.
type proxyWatch [2]struct {
	requests atomic.Int64
	log      throttle.Throttle
}

func (w *proxyWatch) note(fault ProxyFault, from netip.Addr, now time.Time, logger *slog.Logger) {
	w[fault].requests.Add(1)
	if !w[fault].log.Allow(now, time.Minute) {
		return
	}
	// A public address may be a shopper's own, which is never logged.
	address := "public"
	if guard.IsInternal(from) {
		address = from.String()
	}
	logger.Warn(fault.Advice(), "address", address)
}

// ProxiedRequests counts the requests for challenges and passes that have shown a fault since the config was loaded.
func (s *Service) ProxiedRequests(fault ProxyFault) int64 {
	return s.proxies[fault].requests.Load()
}

// ForgetProxyFaults starts their counts again, since a new config may have mended them.
func (s *Service) ForgetProxyFaults() {
	for i := range s.proxies {
		s.proxies[i].requests.Store(0)
		s.proxies[i].log.Reset()
	}
}
