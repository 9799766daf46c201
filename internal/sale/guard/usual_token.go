package guard

import (
	"crypto/hmac"
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/golang-jwt/jwt/v5"
)

// usualHeaders are {"alg":"HS256","typ":"JWT"} in either order, as nearly every library writes it.
var usualHeaders = []string{"eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9", "eyJ0eXAiOiJKV1QiLCJhbGciOiJIUzI1NiJ9"}

// usualClaims are those of a token with one audience, and times in whole seconds.
type usualClaims struct {
	Issuer    string   `json:"iss"`
	Subject   string   `json:"sub"`
	Audience  string   `json:"aud"`
	ID        string   `json:"jti"`
	ExpiresAt *int64   `json:"exp"`
	NotBefore *int64   `json:"nbf"`
	IssuedAt  *int64   `json:"iat"`
	CreatedAt *float64 `json:"account_created_at"`
}

// namesInAnyCase is how the library matches them.
var namesInAnyCase = json.JoinOptions(json.MatchCaseInsensitiveNames(true), jsonv1.MatchCaseSensitiveDelimiter(true))

// readUsualToken returns the claims of a token that has a usual header and is signed with one of the shop's secrets.
// They have yet to be validated. It reports false for any other token, which is then the library's to read or refuse.
// BenchmarkReadingAToken compares the two, and FuzzAUsualTokenIsWhatTheLibraryReads holds them equal.
func (s *Shop) readUsualToken(token string) (_ *shopperClaims, isUsual bool) {
	header, rest, _ := strings.Cut(token, ".")
	payload, signature, _ := strings.Cut(rest, ".")
	if !slices.Contains(usualHeaders, header) || signature == "" {
		return nil, false
	}
	sum, err := tokenEncoding.DecodeString(signature)
	signed := []byte(token[:len(token)-len(signature)-1])
	isSignedWith := func(secret string) bool {
		mac := hmac.New(sha256.New, []byte(secret))
		_, _ = mac.Write(signed) // a hash takes anything
		return hmac.Equal(mac.Sum(nil), sum)
	}
	if err != nil || !slices.ContainsFunc(s.Secrets, isSignedWith) {
		return nil, false
	}
	var usual usualClaims
	text, err := tokenEncoding.DecodeString(payload)
	if err != nil || json.Unmarshal(text, &usual, namesInAnyCase) != nil {
		return nil, false
	}
	claims := &shopperClaims{CreatedAt: usual.CreatedAt}
	claims.Issuer = usual.Issuer
	claims.Subject = usual.Subject
	claims.Audience = jwt.ClaimStrings{usual.Audience}
	claims.ExpiresAt = dateOf(usual.ExpiresAt)
	claims.NotBefore = dateOf(usual.NotBefore)
	isInRange := func(seconds *int64) bool { return seconds == nil || *seconds >= 0 && *seconds <= maxEpochSeconds }
	return claims, usual.Audience != "" && isInRange(usual.ExpiresAt) && isInRange(usual.NotBefore)
}

func dateOf(seconds *int64) *jwt.NumericDate {
	if seconds == nil {
		return nil
	}
	return &jwt.NumericDate{Time: time.Unix(*seconds, 0)}
}
