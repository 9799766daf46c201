package guard

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/sale/queue"
	"github.com/brisk/brisk/internal/testenv"
)

func TestForwardingHeadersCountOnlyFromTrustedProxiesAndFromTheRight(t *testing.T) {
	proxies := Proxies{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("::1/128")}
	for _, c := range []struct{ peer, headers, want string }{
		{"203.0.113.9:1", "198.51.100.1", "203.0.113.9"},
		{"10.0.0.1:1", "", "10.0.0.1"},
		{"10.0.0.1:1", "1.1.1.1, 198.51.100.1,10.0.0.2", "198.51.100.1"},
		{"10.0.0.1:1", "1.1.1.1|198.51.100.1:443|10.0.0.2", "198.51.100.1"},
		{"10.0.0.1:1", "1.1.1.1, unknown", "10.0.0.1"},
		{"10.0.0.1:1", "nonsense, 198.51.100.1", "198.51.100.1"},
		{"[::ffff:10.0.0.1]:1", "::ffff:198.51.100.1", "198.51.100.1"},
		{"[::1]:1", "[2001:db8:1:2:3::4]:80", "2001:db8:1:2::/64"},
		{"[2001:db8:1:2:9::9%eth0]:1", "", "2001:db8:1:2::/64"},
	} {
		testenv.Same(t, Network(proxies.Client(c.peer, strings.Split(c.headers, "|"))), c.want)
	}
}

func FuzzAStrangersHeadersChangeNothing(f *testing.F) {
	f.Add("1.1.1.1, [::1]:2,")
	f.Fuzz(func(t *testing.T, forged string) {
		proxies := Proxies{netip.MustParsePrefix("10.0.0.0/8")}
		testenv.Same(t, proxies.Client("10.0.0.1:1", []string{forged, forged + ", 198.51.100.1"}).String(), "198.51.100.1")
	})
}

func FuzzOnlyTheSealedPassOpens(f *testing.F) {
	keys, pass := NewKeys([]string{"key"}), Pass{
		Account: "ann", QueueKey: 1 << 62, Device: queue.Device{1, 15: 2}, Score: 3, Issued: 4, Expires: 5,
	}
	token := keys.SealPass("sale", &pass)
	f.Add(token)
	f.Add(keys.SealPass("other", &pass))
	f.Add(NewKeys([]string{"other"}).SealPass("sale", &pass))
	f.Add(string(forPass) + strings.TrimPrefix(keys.Invitation("sale", strings.Repeat("a", 60), 1), string(forInvitation)))
	for i := range token {
		f.Add(token[:i])
		f.Add(token[:i] + string(token[i]^1) + token[i+1:])
	}
	f.Fuzz(func(t *testing.T, text string) {
		opened, err := keys.OpenPass("sale", text)
		// Base64 passes over line breaks, which no header can hold.
		testenv.Same(t, err == nil, strings.NewReplacer("\r", "", "\n", "").Replace(text) == token && strings.HasPrefix(text, string(forPass)))
		if err == nil {
			testenv.Same(t, opened, pass)
		}
	})
}

func TestTheScoreSparesPeopleAndMarksAutomation(t *testing.T) {
	const chrome = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/140.0.0.0 Safari/537.36"
	browser := Headers{UserAgent: chrome, Brands: `"Chromium";v="140"`, Platform: `"Windows"`, Language: "en"}
	path := func(x, y func(i float64) float64) (points [][3]float64) {
		for i := range 20 {
			points = append(points, [3]float64{x(float64(i)), y(float64(i)), 16 * float64(i)})
		}
		return points
	}
	times := func(factor float64) func(float64) float64 { return func(i float64) float64 { return factor * i } }
	var steps [][2]float64
	for i := range 12 {
		steps = append(steps, [2]float64{100 * float64(i), 200 * float64(i)})
	}
	scripted := Signals{Input: "mouse", ReactionMs: new(5.0), Pointer: path(times(20), times(7)), Scroll: steps}
	with := func(change func(*Signals)) Signals {
		changed := scripted
		change(&changed)
		return changed
	}
	for name, c := range map[string]struct {
		signals Signals
		headers Headers
		want    uint8
	}{
		"no signals":   {Signals{}, browser, 0},
		"a native app": {Signals{}, Headers{UserAgent: "ShopApp/3"}, 0},
		"a hand": {Signals{
			Input: "mouse", ReactionMs: new(400.0), Pointer: path(func(i float64) float64 { return i * i }, times(7)),
		}, browser, 0},
		"mouse keys":       {Signals{Input: "mouse", Pointer: path(times(8), times(8))}, browser, 0},
		"a keyboard":       {with(func(s *Signals) { s.Input = "keyboard" }), browser, 0},
		"a finger":         {with(func(s *Signals) { s.Input = "touch" }), browser, 0},
		"the room's entry": {Signals{Input: "mouse", IsAutomatic: true, ReactionMs: new(0.0)}, browser, 0},
		"a desktop site": {Signals{}, Headers{
			UserAgent: "Mozilla/5.0 (X11; Linux x86_64) Chrome/140", Brands: "x", Platform: `"Android"`, Language: "en",
		}, 0},
		"a script's mouse":   {scripted, browser, 83},
		"webdriver":          {Signals{Webdriver: true, Input: "keyboard"}, browser, 90},
		"a false name":       {Signals{UserAgent: "Mozilla/5.0 Firefox/140"}, browser, 50},
		"Firefox with hints": {Signals{}, Headers{UserAgent: "Mozilla/5.0 Firefox/140", Brands: "x"}, 60},
	} {
		if score := Score(&c.signals, c.headers, false); score != c.want {
			t.Errorf("%s scores %d, want %d", name, score, c.want)
		}
	}
	testenv.Same(t, Score(&Signals{}, browser, true), 20)
}
