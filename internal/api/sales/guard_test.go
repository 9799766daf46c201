package sales_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/sale/draw"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/operator"
	"github.com/brisk/brisk/internal/testenv"
)

func TestForgedExpiredAndOtherSalesTokensAreRefused(t *testing.T) {
	s := apitest.SaleShop(t)
	d, other := s.Sale("drop", 1, ""), s.Sale("other", 1, "")
	sign := func(method jwt.SigningMethod, key any) string {
		token, err := jwt.NewWithClaims(method, s.Claims("ann")).SignedString(key)
		testenv.Must(t, err)
		return token
	}
	invite := func(to *apitest.Drop) string {
		return testenv.Decode[operator.Invitations](t,
			s.OK("POST "+to.Path+"/invitations", `{"user_ids": ["guest"], "expires_at": "`+s.In(time.Minute)+`"}`)).Invitations[0].Token
	}
	other.Admit("ann", "").Want(t)
	for _, token := range []string{
		"", "admin", other.Passes["ann"], invite(other), invite(d) + "A", sign(jwt.SigningMethodHS256, []byte("guess")),
		sign(jwt.SigningMethodHS256, []byte("")),
		sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType), sign(jwt.SigningMethodHS512, []byte("the-shops-secret")),
		s.Shopper("ann", "aud", "other"), s.Shopper("ann", "aud", nil), s.Shopper("ann", "exp", nil), s.Shopper(""), s.Shopper("ann", "sub", 7),
		s.Shopper("ann", "account_created_at", nil), s.Shopper("ann", "account_created_at", s.Now().UnixMilli()),
		s.Shopper("ann", "account_created_at", 0), s.Shopper("ann", "exp", s.Now().UnixMilli()),
		s.Shopper("ann", "nbf", s.Now().Add(time.Hour).Unix()),
	} {
		s.Call(token, "POST "+d.Path+"/passes", `{"device": "x"}`).Refused(t, 401, "invalid_token")
	}
	invitation, token := invite(d), s.Shopper("ann", "exp", s.Now().Add(time.Minute).Unix())
	s.Call(s.Shopper("early", "nbf", s.Now().Unix()+5), "GET "+d.Path+"/challenge", "").Want(t)
	d.Admit("ann", "").Want(t)
	for _, pass := range []string{"", token, other.Passes["ann"], d.Passes["ann"][:40], strings.Replace(d.Passes["ann"], "A", "B", 1)} {
		s.Call(pass, "POST "+d.Path+"/entries", apitest.ShopperBody("ann", "")).Refused(t, 401, "invalid_pass")
		s.Call(pass, "GET "+d.Path+"/me", "").Refused(t, 401, "invalid_pass")
	}
	s.Call(d.Passes["ann"], "GET "+d.Path+"/audit", "").Refused(t, 401, "unknown_token")

	// A pass enters for 15 minutes. After that it reads, repeats its entry, and is renewed.
	place := d.Enter("bo", "")
	s.Advance(15 * time.Minute)
	for _, expired := range []string{invitation, token} {
		s.Call(expired, "POST "+d.Path+"/passes", `{"device": "x"}`).Refused(t, 401, "token_expired")
	}
	d.TryEnter("ann", "").Refused(t, 401, "pass_expired")
	testenv.Same(t, d.Enter("bo", "").EntryID, place.EntryID)
	d.Admit("ann", "").Want(t)
	testenv.Same(t, *d.Enter("ann", "").Position, 2)
	testenv.Same(t, d.Audit().Refusals["invalid_pass"], 10)
	testenv.Same(t, strings.Contains(s.Logs.String(), "ann") || strings.Contains(s.Logs.String(), "pass1_"), false)
}

func TestOneEntryForAnAccountAndOneForADevice(t *testing.T) {
	s := apitest.SaleShop(t)
	d, laptop := s.Sale("drop", 9, `"order": "lottery", "opens_at": "`+s.In(time.Minute)+`"`), `"device": "laptop"`
	d.Admit("ann", laptop+`, "signals": {"webdriver": true}`).Want(t)
	d.Admit("bo", laptop).Want(t)
	d.TryEnter("ann", `"device": "stolen"`).Refused(t, 403, "wrong_device")
	place := d.Enter("ann", laptop)
	d.TryEnter("bo", laptop).Refused(t, 409, "device_used")
	d.Admit("cy", laptop).Refused(t, 409, "device_used")
	d.Admit("cy", `"device": ""`).Refused(t, 400, "invalid_body")

	// On another device, even one that is used, ann is recognised, claims nothing more, and keeps her score.
	d.Enter("di", "")
	for _, device := range []string{`"device": "of di"`, `"device": "phone"`} {
		d.Admit("ann", device).Want(t)
		testenv.Same(t, d.Enter("ann", device), place)
	}
	d.Admit("bo", `"device": "phone"`).Want(t)
	d.Enter("bo", `"device": "phone"`)
	d.Leave("ann").Want(t)
	s.Start(apitest.PlainDay, apitest.ShopSecret)
	d.Admit("ann", "").Want(t)
	d.Enter("ann", "")
	d.Wait(time.Minute)
	testenv.Same(t, *d.Place("ann").Position, 3)
	testenv.Same(t, testenv.Decode[draw.Record](t, s.OK("GET "+d.Path+"/draw", "")).Entries[2].Tier, 1)
}

func TestAccountsMustBeOldInvitedAndNoEarlierWinners(t *testing.T) {
	s := apitest.SaleShop(t)
	earlier := s.Sale("earlier", 2, "")
	earlier.LineUp("winner dawdler")
	earlier.Pay("winner", "p").Want(t)
	d := s.Sale("drop", 1, `"invited": ["winner", "dawdler", "new"], "exclude_winners_of": ["earlier"]`)
	d.Admit("winner", "").Refused(t, 403, "earlier_winner")
	d.Admit("stranger", "").Refused(t, 403, "not_invited")
	d.Admit("dawdler", "").Want(t)
	invitation := testenv.Decode[operator.Invitations](t,
		s.OK("POST "+d.Path+"/invitations", `{"user_ids": ["stranger"]}`)).Invitations[0].Token
	s.Call(invitation, "POST "+d.Path+"/passes", `{"device": "x"}`).Want(t)

	young := s.Shopper("new", "account_created_at", s.Now().Add(-30*apitest.Day+30*time.Second).Unix())
	try := func() apitest.Answer { return s.Call(young, "POST "+d.Path+"/passes", `{"device": "y"}`) }
	for range 5 {
		try().Refused(t, 403, "account_too_new")
		s.Advance(time.Second)
	}
	s.Advance(40 * time.Second)
	limited := try()
	limited.Refused(t, 429, "too_many_attempts")
	testenv.Same(t, limited.Header.Get("Retry-After"), "15")
	s.Advance(15 * time.Second)
	for range 20 {
		try().Want(t)
	}
	testenv.Same(t, s.Metric(`sale_new_accounts_total{sale="drop"}`), 1)
	testenv.Same(t, s.Metric(`sale_refusals_total{reason="account_too_new",sale="drop"}`), 5)
}

func TestAChallengeServesOneAccountOneSaleAndOnePass(t *testing.T) {
	s := apitest.ChallengeShop(t, apitest.EasyWork)
	d, other := s.Sale("drop", 1, `"challenge": "altcha"`), s.Sale("other", 1, `"challenge": "altcha"`)
	_, solved := d.Solve("ann")
	payload, err := base64.StdEncoding.DecodeString(strings.Trim(solved, `"`))
	testenv.Must(t, err)
	d.Admit("ann", "").Refused(t, 403, "challenge_failed")
	d.Admit("ann", `"challenge": `+strings.Replace(string(payload), `"derivedKey":"`, `"derivedKey":"00`, 1)).Refused(t, 403,
		"challenge_failed")
	d.Admit("ann", `"challenge": `+strings.Replace(string(payload), `"cost":`, `"data":{"harder":true},"cost":`, 1)).Refused(t, 403,
		"challenge_failed")
	d.Admit("ann", `"challenge": `+string(payload)).Want(t)
	d.Admit("bo", `"challenge": `+solved).Refused(t, 403, "challenge_failed")
	other.Admit("ann", `"challenge": `+solved).Refused(t, 403, "challenge_failed")
	d.Admit("ann", "").Want(t)
	testenv.Same(t, d.Audit().Passes, 1)

	_, solved = d.Solve("bo")
	s.Advance(15 * time.Minute)
	testenv.Contains(t, d.Admit("bo", `"challenge": `+solved).Refused(t, 403, "challenge_failed").Detail, "expired")
}

func TestAClassroomOnOneAddressGetsInByAHarderChallenge(t *testing.T) {
	s := apitest.ChallengeShop(t, apitest.EasyWork)
	d := s.Sale("drop", 1, `"challenge": "altcha", "ip_limit": 3`)
	_, easy := d.Solve("late", "X-Forwarded-For", "198.51.100.7")
	from := func(i int) []string {
		return []string{"X-Forwarded-For", fmt.Sprintf("10.9.9.%d, 2001:db8:1:2::%x", i, i)}
	}
	for i := range 12 {
		challenge, solved := d.Solve(fmt.Sprint("pupil", i), from(i)...)
		testenv.Same(t, challenge.IsHarder, i >= 3)
		d.Admit(fmt.Sprint("pupil", i), `"challenge": `+solved, from(i)...).Want(t)
	}
	d.Admit("late", `"challenge": `+easy, from(99)...).Refused(t, 403, "harder_challenge")
	s.Advance(time.Minute)
	d.Admit("late", `"challenge": `+easy, from(99)...).Want(t)

	// By order of arrival, a suspected bot gets the harder one too, and cannot shed it by hiding its signals.
	_, easy = d.Solve("bot")
	d.Admit("bot", `"signals": {"webdriver": true}, "challenge": `+easy).Refused(t, 403, "harder_challenge")
	d.Admit("bot", `"challenge": `+easy).Refused(t, 403, "harder_challenge")
	_, harder := d.Solve("bot")
	d.Admit("bot", `"challenge": `+harder).Want(t)
}

func TestWithoutAChallengeACrowdedAddressWaitsAndAForgedHeaderChangesNothing(t *testing.T) {
	s := apitest.SaleShop(t)
	for _, d := range []*apitest.Drop{
		s.Sale("none", 1, `"ip_limit": 1`), s.Sale("refuse", 1, `"ip_limit": 1, "ip_action": "refuse", "challenge": "altcha"`),
	} {
		d.Admit("ann", "")
		refused := d.Admit("bo", "", "X-Forwarded-For", "198.51.100.1", "X-Real-Ip", "198.51.100.1", "Forwarded", "for=198.51.100.1")
		refused.Refused(t, 429, "too_many_accounts")
		testenv.Same(t, refused.Header.Get("Retry-After"), "60")
		testenv.Same(t, d.Admit("ann", "").Status != http.StatusTooManyRequests, true)
	}
}

// The fake stands in for Cloudflare: a token is its own cdata, and works once.
func TestTurnstile(t *testing.T) {
	var spent sync.Map
	var isDown atomic.Bool
	cloudflare := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isDown.Load() {
			http.Error(w, "<html>", http.StatusBadGateway)
			return
		}
		_, isSpent := spent.LoadOrStore(r.PostFormValue("response"), true)
		cdata, _, _ := strings.Cut(r.PostFormValue("response"), "/")
		fmt.Fprintf(w, `{"success": %t, "cdata": %q}`, !isSpent && r.PostFormValue("secret") == "hush" &&
			r.PostFormValue("remoteip") == "127.0.0.1", cdata)
	}))
	defer cloudflare.Close()
	s := apitest.ChallengeShop(t, apitest.EasyWork, "turnstile: {site_key: site, secret: hush, url: "+cloudflare.URL+"}")
	d := s.Sale("drop", 1, `"challenge": "turnstile", "ip_limit": 2`)
	challenge, _ := d.Solve("ann")
	testenv.Same(t, [2]string{challenge.Type, challenge.SiteKey}, [2]string{"turnstile", "site"})
	d.Admit("bo", `"challenge": "`+challenge.CData+`/1"`).Refused(t, 403, "challenge_failed")
	d.Admit("ann", `"challenge": "`+challenge.CData+`/1"`).Refused(t, 403, "challenge_failed")
	isDown.Store(true)
	d.Admit("ann", `"challenge": "`+challenge.CData+`/2"`).Refused(t, 503, "unavailable")
	testenv.Same(t, d.Status().State, live.Open)
	isDown.Store(false)
	d.Admit("ann", `"challenge": "`+challenge.CData+`/2"`).Want(t)

	challenge, proof := d.Solve("cy")
	d.Admit("cy", `"challenge": "`+challenge.CData+`/1"`).Refused(t, 403, "harder_challenge")
	d.Admit("cy", `"challenge": "`+challenge.CData+`/1", "proof": `+proof).Want(t)
}

func TestKeysCanBeReplacedDuringASale(t *testing.T) {
	s := apitest.ChallengeShop(t, "sales: {challenge_tries: 2, keys: old}")
	d := s.Sale("drop", 1, `"challenge": "altcha"`)
	_, forAnn := d.Solve("ann")
	_, forBo := d.Solve("bo")
	d.Admit("ann", `"challenge": `+forAnn).Want(t)
	s.Start(apitest.PlainDay, "sales: {keys: [new, old]}", "shop: {secret: [next, the-shops-secret]}")
	d.Admit("bo", `"challenge": `+forBo).Want(t)
	d.LineUp("ann bo")
	s.Start(apitest.PlainDay, "sales: {keys: new}", apitest.ShopSecret)
	d.Expect("bo standby")
	d.Me("ann").Refused(t, 401, "invalid_pass")
	d.Admit("ann", "").Want(t)
	d.Expect("ann holding")
}

func TestShopperTokensByTheShopsJWKS(t *testing.T) {
	keyOf := func(id string) ed25519.PrivateKey { return ed25519.NewKeyFromSeed([]byte(strings.Repeat(id, 32))) }
	var current atomic.Value
	current.Store("1")
	jwks := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		id := current.Load().(string)
		if id == "" {
			fmt.Fprintln(w, `{"error": "maintenance"}`)
			return
		}
		fmt.Fprintf(w, `{"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": %q, "x": %q}]}`, id,
			base64.RawURLEncoding.EncodeToString(keyOf(id).Public().(ed25519.PublicKey)))
	}))
	s := apitest.NewShop(t, apitest.PlainDay, "shop: {jwks_url: "+jwks.URL+"}")
	d := s.Sale("drop", 1, "")
	try := func(method jwt.SigningMethod, id string, key any) apitest.Answer {
		token := jwt.NewWithClaims(method, s.Claims("ann"))
		token.Header["kid"] = id
		text, err := token.SignedString(key)
		testenv.Must(t, err)
		return s.Call(text, "POST "+d.Path+"/passes", `{"device": "x"}`)
	}
	try(jwt.SigningMethodEdDSA, "1", keyOf("1")).Want(t)
	try(jwt.SigningMethodEdDSA, "1", keyOf("2")).Refused(t, 401, "invalid_token")
	try(jwt.SigningMethodHS256, "1", []byte(keyOf("1").Public().(ed25519.PublicKey))).Refused(t, 401, "invalid_token")
	current.Store("2")
	try(jwt.SigningMethodEdDSA, "2", keyOf("2")).Want(t)
	try(jwt.SigningMethodEdDSA, "1", keyOf("1")).Refused(t, 401, "invalid_token")
	current.Store("")
	try(jwt.SigningMethodEdDSA, "3", keyOf("3")).Refused(t, 503, "unavailable")
	jwks.Close()
	try(jwt.SigningMethodEdDSA, "2", keyOf("2")).Want(t)
	s.Start(apitest.PlainDay, "shop: {jwks_url: "+jwks.URL+"}")
	try(jwt.SigningMethodEdDSA, "2", keyOf("2")).Refused(t, 503, "unavailable")
}
