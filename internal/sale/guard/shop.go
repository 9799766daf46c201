package guard

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/golang-jwt/jwt/v5"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
)

const (
	shopperAudience  = "brisk"
	checkoutAudience = "checkout"
	// A larger time is in milliseconds.
	maxEpochSeconds = 1e11
	// clockSlack lets the shop's clock be ahead. It does not prolong a token.
	clockSlack = 30 * time.Second
)

var keyPairMethods = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

// Shop checks who a shopper is, by the shop's word or by an invitation.
type Shop struct {
	Keys *Keys
	// Secrets are shared with the shop. The first signs checkout tokens.
	Secrets []string
	// JWKS is nil for a shop without one.
	JWKS *JWKS
	// Issuer is the iss that a shopper token must have, or empty for any. Audience is its aud, or empty for "brisk".
	Issuer, Audience string
}

func (s *Shop) audience() string { return cmp.Or(s.Audience, shopperAudience) }

// Account is who a token names.
type Account struct {
	ID string
	// CreatedAt is zero if the token does not say.
	CreatedAt time.Time
	IsInvited bool
	// IsMailed is set if the sale tells the shopper of their turn by mail.
	IsMailed bool
}

// IsID reports whether text can be an id: of an account, an item or a payment.
func IsID(text string) bool {
	return text != "" && len(text) <= order.MaxIDBytes &&
		!strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar })
}

type shopperClaims struct {
	jwt.RegisteredClaims
	CreatedAt *float64 `json:"account_created_at"`
}

func invalidToken(why string) error { return refusal.New(refusal.InvalidToken, "%s", why) }

// Identify checks a shopper token, an invitation, or the token of a shopper who has come by a mailed link.
func (s *Shop) Identify(ctx context.Context, sale, token string, now time.Time) (Account, error) {
	if strings.HasPrefix(token, string(forInvitation)) {
		return s.openInvitation(sale, token, now)
	}
	if strings.HasPrefix(token, string(forMailbox)) {
		return s.Keys.openMailboxToken(sale, token, now)
	}
	if token == "" || len(token) > maxTokenBytes {
		return Account{}, invalidToken(
			"this needs the header Authorization: Bearer TOKEN, with a shopper token of up to 8 kB or an invitation")
	}
	claims, err := s.checkToken(ctx, token, now)
	switch {
	case err != nil:
		return Account{}, s.explainJWT(err)
	case !now.Before(claims.ExpiresAt.Time):
		return Account{}, s.explainJWT(jwt.ErrTokenExpired)
	case claims.ExpiresAt.Unix() > maxEpochSeconds:
		return Account{}, invalidToken("the shopper token's exp must be in seconds since 1970, not in milliseconds")
	case !IsID(claims.Subject):
		return Account{}, invalidToken("the shopper token's sub must be the account's id: text of 1 to 256 bytes")
	case claims.CreatedAt == nil || *claims.CreatedAt == 0:
		return Account{ID: claims.Subject}, nil
	case *claims.CreatedAt > maxEpochSeconds || *claims.CreatedAt < 0:
		return Account{}, invalidToken(
			"the shopper token's account_created_at must be in seconds since 1970, not in milliseconds")
	}
	return Account{ID: claims.Subject, CreatedAt: time.Unix(int64(*claims.CreatedAt), 0)}, nil
}

// checkToken returns the claims of a shopper token that is signed by the shop, and is valid for this server.
func (s *Shop) checkToken(ctx context.Context, token string, now time.Time) (_ *shopperClaims, err error) {
	claims, isUsual := s.readUsualToken(token)
	if !isUsual {
		claims, err = s.readAnyToken(ctx, token)
		if err != nil {
			return nil, err
		}
	}
	validator := jwt.NewValidator(
		jwt.WithAudience(s.audience()),
		jwt.WithIssuer(s.Issuer),
		jwt.WithExpirationRequired(),
		jwt.WithLeeway(clockSlack),
		jwt.WithTimeFunc(func() time.Time { return now }),
	)
	return claims, validator.Validate(claims)
}

var tokenParser = jwt.NewParser(
	jwt.WithValidMethods(append([]string{"HS256"}, keyPairMethods...)),
	jwt.WithStrictDecoding(),
	jwt.WithoutClaimsValidation(),
)

// readAnyToken checks a token's signature, and returns claims that have yet to be validated.
func (s *Shop) readAnyToken(ctx context.Context, token string) (*shopperClaims, error) {
	claims := &shopperClaims{}
	keyFor := func(token *jwt.Token) (any, error) { return s.keyFor(ctx, token) }
	_, err := tokenParser.ParseWithClaims(token, claims, keyFor)
	return claims, err
}

func (s *Shop) explainJWT(err error) error {
	if refused, is := errors.AsType[*refusal.Error](err); is {
		return refused
	}
	switch {
	case errors.Is(err, jwt.ErrTokenMalformed):
		return invalidToken("the shopper token is not a JWT with sub as text, and exp and account_created_at as numbers")
	case errors.Is(err, jwt.ErrTokenInvalidAudience), errors.Is(err, jwt.ErrTokenInvalidIssuer),
		errors.Is(err, jwt.ErrTokenRequiredClaimMissing):
		wanted := fmt.Sprintf("the shopper token must have exp, and %q as its aud", s.audience())
		if s.Issuer != "" {
			wanted += fmt.Sprintf(", and %q as its iss", s.Issuer)
		}
		return invalidToken(wanted)
	case errors.Is(err, jwt.ErrTokenExpired):
		return refusal.New(refusal.TokenExpired, "the shopper token has expired; sign in at the shop again")
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return invalidToken("the shopper token's nbf is in the future; check the shop's clock")
	}
	return invalidToken("the shopper token is not signed with HS256 and the shop's secret, " +
		"or with a key of the shop's JWKS")
}

// keyFor never offers a public key as a shared secret.
func (s *Shop) keyFor(ctx context.Context, token *jwt.Token) (any, error) {
	if token.Method == jwt.SigningMethodHS256 {
		if len(s.Secrets) == 0 {
			return nil, invalidToken(
				"the server has no secret to check the shopper token with; its operator must set BRISK_SHOP_SECRET")
		}
		return keySet(s.Secrets), nil
	}
	if s.JWKS == nil {
		return nil, invalidToken("the shopper token is signed with a key pair, but the server has no shop.jwks_url")
	}
	return s.JWKS.keyFor(ctx, token)
}

func keySet(secrets []string) (set jwt.VerificationKeySet) {
	for _, secret := range secrets {
		set.Keys = append(set.Keys, []byte(secret))
	}
	return set
}

func (s *Shop) openInvitation(sale, token string, now time.Time) (Account, error) {
	payload := s.Keys.open(forInvitation, sale, token)
	if len(payload) <= 8 {
		return Account{}, invalidToken("the invitation is not one of this sale's; check that the link is whole")
	}
	if order.TimeOf(now) >= order.Time(binary.BigEndian.Uint64(payload)) {
		return Account{}, refusal.New(refusal.TokenExpired, "the invitation has expired; ask the shop for a new one")
	}
	return Account{ID: string(payload[8:]), IsInvited: true}, nil
}

// checkoutSecrets are the shop's, so that it can check a token by itself, and then Brisk's own.
func (s *Shop) checkoutSecrets() []string {
	secrets := append([]string{}, s.Secrets...)
	for key := range s.Keys.keys {
		sum := s.Keys.sum(key, forCheckout, "", nil)
		secrets = append(secrets, string(sum[:]))
	}
	return secrets
}

// CheckoutToken returns a JWT that names a hold and its shopper. It has no deadline, since only the ledger knows that.
func (s *Shop) CheckoutToken(sale, hold, account string) (string, error) {
	claims := jwt.MapClaims{"iss": shopperAudience, "aud": checkoutAudience, "sub": account, "hold": hold, "sale": sale}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(s.checkoutSecrets()[0]))
}

// CheckCheckoutToken refuses a token that is not the hold's.
func (s *Shop) CheckCheckoutToken(hold, token string) error {
	claims := jwt.MapClaims{}
	_, err := jwt.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) {
		return keySet(s.checkoutSecrets()), nil
	},
		jwt.WithValidMethods([]string{"HS256"}), jwt.WithAudience(checkoutAudience), jwt.WithStrictDecoding())
	if err != nil || claims["hold"] != hold {
		return refusal.New(refusal.WrongToken, "the token is not the one in this hold's checkout_url")
	}
	return nil
}
