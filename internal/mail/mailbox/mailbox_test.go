package mailbox

import (
	"strings"
	"testing"
)

func TestSpellingsOfOneMailboxHaveOneID(t *testing.T) {
	for id, spellings := range map[string][]string{
		"ann@example.com":            {"Ann@Example.COM", "ann+2@example.com", " ann+a+b@example.com.\u200b", "ann@ｅxample。com"},
		"a.nn@example.com":           {"A.nn@example.com"},
		"annlee@gmail.com":           {"Ann.Lee@gmail.com", "a.n.n.lee+x.y@GoogleMail.com"},
		"jörg@xn--mller-kva.example": {"JÖRG@Müller.example", "jo\u0308rg@xn--mller-kva.example"},
		"İan@example.com":            {"İAN@example.com"},
		"+49123@example.com":         {"+49123@example.com"},
		"o'brien@example.com":        {"O'Brien@example.com"},
	} {
		for _, spelling := range spellings {
			if parsed, err := Parse(spelling); err != nil || parsed.ID != id {
				t.Errorf("%q gives %+v, %v; want %s", spelling, parsed, err, id)
			}
		}
	}
	if parsed, _ := Parse("Ann.Lee+x@GMail.com"); parsed.Address != "Ann.Lee+x@gmail.com" {
		t.Errorf("mail would go to %s", parsed.Address)
	}
}

func TestWhatIsNoAddressIsRefusedAndKeepsItsID(t *testing.T) {
	for _, text := range []string{
		"", "Customer-17", "ann@", "@example.com", "ann@localhost", "ann@@example.com", "a@b@example.com", "ann@10.0.0.1",
		"ann@[10.0.0.1]", `"ann"@example.com`, "a..b@example.com", "a b@example.com", "a%b@example.com", "ann@example..com",
		"ann@example.com\r\nBcc: bo@example.com", "ann@example.com, bo@example.com", "Ann <ann@example.com>",
		"a\u200bnn@example.com", "\xff@example.com", "ann@\x88.example", strings.Repeat("a", 65) + "@example.com",
	} {
		if parsed, err := Parse(text); err == nil || Fold(text) != text {
			t.Errorf("%q gives %+v", text, parsed)
		}
	}
}

func FuzzAMailboxIsSafeToWriteAndItsIDIsStable(f *testing.F) {
	f.Add("Ann.Lee+x@googlemail.com")
	f.Add("JÖRG.+@Müller.example.")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(text)
		if err != nil {
			return
		}
		if strings.ContainsAny(parsed.Address, "\r\n\x00 <>,;\"") || Fold(parsed.ID) != parsed.ID || Fold(parsed.Address) != parsed.ID {
			t.Errorf("%q gives %+v", text, parsed)
		}
	})
}
