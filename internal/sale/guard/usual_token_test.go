package guard

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"testing"
)

const usualPayload = `{"sub":"ann","aud":"brisk","exp":2000000000,"account_created_at":1600000000}`

func signedToken(header, payload, secret string) string {
	text := header + "." + tokenEncoding.EncodeToString([]byte(payload))
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(text))
	return text + "." + tokenEncoding.EncodeToString(mac.Sum(nil))
}

func TestOnlyATokenWithTheShopsSignatureIsUsual(t *testing.T) {
	shop := &Shop{Secrets: []string{"new", "old"}}
	good := signedToken(usualHeaders[0], usualPayload, "old")
	for token, want := range map[string]bool{
		good: true,
		signedToken(usualHeaders[1], usualPayload, "new"):                true,
		signedToken(usualHeaders[0], usualPayload, "other"):              false,
		signedToken(usualHeaders[0], usualPayload, ""):                   false,
		signedToken("eyJhbGciOiJub25lIn0", usualPayload, "new"):          false,
		signedToken(usualHeaders[0], `{"aud":["brisk"],"exp":1}`, "new"): false,
		good[:len(good)-43]: false,
		good[:len(good)-44]: false,
		good[:len(good)-3]:  false,
		good + ".":          false,
	} {
		if _, got := shop.readUsualToken(token); got != want {
			t.Errorf("%s is usual: %t, want %t", token, got, want)
		}
	}
}

func FuzzAUsualTokenIsWhatTheLibraryReads(f *testing.F) {
	for _, payload := range []string{
		usualPayload, `{"SUB":"ann","aud":"x","Exp":5,"nbf":7,"iss":"shop"}`, `{"aud":"x","exp":1.5}`, `{"aud":"x","s_ub":"a"}`,
		`{"aud":"x","sub":"a","sub":"b"}`, `{"aud":"x","exp":null,"iat":"1"}`, `null`,
	} {
		f.Add(payload)
	}
	shop := &Shop{Secrets: []string{"secret"}}
	view := func(c *shopperClaims) string {
		created := "none"
		if c.CreatedAt != nil {
			created = fmt.Sprint(*c.CreatedAt)
		}
		return fmt.Sprintf("%q %q %q %v %v %s", c.Issuer, c.Subject, c.Audience, c.ExpiresAt, c.NotBefore, created)
	}
	f.Fuzz(func(t *testing.T, payload string) {
		token := signedToken(usualHeaders[0], payload, "secret")
		got, isUsual := shop.readUsualToken(token)
		if !isUsual {
			return
		}
		want, err := shop.readAnyToken(context.Background(), token)
		if err != nil || view(got) != view(want) {
			t.Fatalf("got %s, and the library %s and %v", view(got), view(want), err)
		}
	})
}

func BenchmarkReadingAToken(b *testing.B) {
	shop := &Shop{Secrets: []string{"secret"}}
	token := signedToken(usualHeaders[0], usualPayload, "secret")
	b.Run("usual", func(b *testing.B) {
		for b.Loop() {
			shop.readUsualToken(token)
		}
	})
	b.Run("library", func(b *testing.B) {
		for b.Loop() {
			if _, err := shop.readAnyToken(b.Context(), token); err != nil {
				b.Fatal(err)
			}
		}
	})
}
