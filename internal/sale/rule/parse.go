package rule

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/base/duration"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale/guard"
	"github.com/brisk/brisk/internal/sale/ledger"
)

// Limits of a sale's rules.
const (
	MaxRulesBytes = 64 << 20
	maxItems      = 200
	maxInvited    = 1_000_000
	maxExcluded   = 20
	maxURLBytes   = 2048
)

var (
	// IDSyntax matches the id of a sale or of a hold.
	IDSyntax       = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)
	currencySyntax = regexp.MustCompile(`^[A-Z]{3}$`)
)

// takes words what a rule of each type is written as.
var takes = map[reflect.Type]string{
	reflect.TypeFor[string]():     "text",
	reflect.TypeFor[int]():        "a whole number",
	reflect.TypeFor[float64]():    "a number",
	reflect.TypeFor[bool]():       "true or false",
	reflect.TypeFor[[]string]():   "a list of texts",
	reflect.TypeFor[[]SaleItem](): "a list of items, each with a sku and a stock",
	reflect.TypeFor[Span]():       "a span of time with its unit, such as 90s, 5m, 24h or 30d",
	reflect.TypeFor[Price]():      "a number with a decimal point and no currency, such as 180.00",
	reflect.TypeFor[time.Time](): "a time with seconds and a zone, such as 2027-01-15T12:00:00Z or " +
		"2027-01-15T13:00:00+01:00",
}

// Parse reads a sale's JSON, fills in the defaults, and refuses what makes no sense.
func Parse(text []byte) (*Rules, error) {
	rules := usualRules()
	err := readObject(text, reflect.ValueOf(rules).Elem(), "")
	if err == nil && rules.Invited != nil && len(rules.Invited) == 0 {
		err = errors.New("invited is empty; list the account ids, or leave it out to admit all")
	}
	if err == nil {
		rules.settle()
		err = rules.check()
	}
	if err != nil {
		return nil, refusal.New(refusal.InvalidRules, "%v", err)
	}
	return rules, nil
}

// Encode returns what Parse reads back.
func (r *Rules) Encode() ([]byte, error) { return json.Marshal(r, json.FormatNilSliceAsNull(true)) }

// readObject reads one field at a time, so that an error names it, and null means the default.
func readObject(text []byte, into reflect.Value, prefix string) error {
	var values map[string]jsontext.Value
	if err := json.Unmarshal(text, &values); errors.Is(err, jsontext.ErrDuplicateName) {
		return fmt.Errorf("%s has one name twice; remove one", cmp.Or(strings.TrimSuffix(prefix, "."), "the sale"))
	} else if err != nil {
		return fmt.Errorf("%s is not a JSON object in UTF-8", cmp.Or(strings.TrimSuffix(prefix, "."), "the sale"))
	}
	var known []string
	for field, target := range into.Fields() {
		name := field.Tag.Get("json")
		value := values[name]
		known = append(known, name)
		delete(values, name)
		if value == nil || value.Kind() == 'n' {
			continue
		}
		if err := readField(value, target, prefix+name); err != nil {
			return err
		}
	}
	if unknown := slices.Sorted(maps.Keys(values)); len(unknown) > 0 {
		return fmt.Errorf("there is no rule %.80q; there are %s", prefix+unknown[0], strings.Join(known, ", "))
	}
	return nil
}

func readField(value jsontext.Value, target reflect.Value, name string) error {
	items, isItems := target.Addr().Interface().(*[]SaleItem)
	var objects []jsontext.Value
	if isItems && json.Unmarshal(value, &objects) == nil {
		*items = make([]SaleItem, min(len(objects), maxItems+1))
		for i := range *items {
			if err := readObject(objects[i], reflect.ValueOf(&(*items)[i]).Elem(), fmt.Sprintf("items[%d].", i)); err != nil {
				return err
			}
		}
		return nil
	}
	if json.Unmarshal(value, target.Addr().Interface()) == nil {
		return nil
	}
	kind := target.Type()
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	return fmt.Errorf("%s takes %s", name, takes[kind])
}

// settle fills in the defaults that follow from other rules, and gives equal rules one form.
func (r *Rules) settle() {
	plain := func(t time.Time) *time.Time { return new(t.UTC().Truncate(time.Millisecond)) }
	r.OpensAt, r.Currency = *plain(r.OpensAt), strings.ToUpper(r.Currency)
	r.RegistrationOpensAt = plain(*cmp.Or(r.RegistrationOpensAt, new(r.OpensAt.Add(-usualRegistration))))
	if r.ClosesAt != nil {
		r.ClosesAt = plain(*r.ClosesAt)
	}
	r.FeedRankings = cmp.Or(r.FeedRankings, new(r.feedsByDefault()))
	for i := range r.Items {
		r.Items[i].ProductID = cmp.Or(r.Items[i].ProductID, r.Items[i].SKU)
	}
	for i, country := range r.ShippingCountries {
		r.ShippingCountries[i] = strings.ToUpper(country)
	}
	for _, list := range []*[]string{&r.Invited, &r.ExcludeWinnersOf, &r.ShippingCountries} {
		slices.Sort(*list)
		*list = append([]string(nil), slices.Compact(*list)...)
	}
}

func need(isMet bool, format string, args ...any) error {
	if isMet {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func within[T int | float64 | Span](name string, value, least, most T) error {
	return need(value >= least && value <= most, "%s must be from %v to %v", name, least, most)
}

func oneOf(name, value string, choices ...string) error {
	return need(slices.Contains(choices, value), "%s takes one of %s", name, strings.Join(choices, ", "))
}

func checkURL(name, text string) error {
	parsed, err := url.Parse(text)
	isSound := err == nil && (parsed.Scheme == "https" || parsed.Scheme == "http") && parsed.Host != "" &&
		parsed.User == nil && len(text) <= maxURLBytes
	return need(text == "" || isSound,
		"%s takes a URL that begins with https:// or http://, without a password, of up to %d bytes", name, maxURLBytes)
}

// IsName reports whether a text is empty, or one short line.
func IsName(text string) bool { return text == "" || guard.IsID(text) }

func (r *Rules) check() error {
	isTime := func(t time.Time) bool {
		return t.Unix() >= -int64(duration.Day/time.Second) && order.TimeOf(t) <= order.MaxTime
	}
	return cmp.Or(
		r.checkItems(),
		need(!r.OpensAt.IsZero(), "opens_at is missing; it takes %s", takes[reflect.TypeFor[time.Time]()]),
		need(isTime(r.OpensAt) && isTime(*r.RegistrationOpensAt) && (r.ClosesAt == nil ||
			isTime(*r.ClosesAt)), "times must be within the years 1970 to 2199"),
		need(!r.RegistrationOpensAt.After(r.OpensAt), "registration_opens_at must not be after opens_at"),
		need(r.ClosesAt == nil || r.ClosesAt.After(r.OpensAt), "closes_at must be after opens_at"),
		need(IsName(r.Name), "name takes one line of up to 256 bytes"),
		need(currencySyntax.MatchString(r.Currency), "currency takes a code of three letters, such as USD"),
		oneOf("order", r.Order, Lottery, FIFO), oneOf("challenge", r.Challenge, ALTCHA, Turnstile, NoChallenge),
		oneOf("ip_action", r.IPAction, challengeAddress, RefuseAddress),
		within("rate", r.Rate, 1,
			100_000), within("per_buyer", r.PerBuyer, 1, ledger.MaxQuantity), within("ip_limit", r.IPLimit, 0, 1000),
		within("bot_threshold", r.BotThreshold, 0, 1),
		within("hold", r.Hold, Span(time.Second),
			Span(7*duration.Day)), within("min_account_age", r.MinAccountAge, 0, Span(3650*duration.Day)),
		need(r.Claim == 0 || r.Claim >= Span(time.Second) &&
			r.Claim <= Span(7*duration.Day), "claim must be from 1s to 7d, or 0s for none"),
		need(len(r.Invited) <= maxInvited &&
			!slices.ContainsFunc(r.Invited, func(id string) bool {
				return !guard.IsID(id)
			}), "invited takes up to %d account ids of 1 to 256 bytes", maxInvited),
		need(len(r.ExcludeWinnersOf) <= maxExcluded, "exclude_winners_of takes up to %d sales", maxExcluded),
		within("mail_claim", r.MailClaim, Span(time.Second), Span(7*duration.Day)),
		need(r.Beacon == "" || r.Beacon == Drand, "beacon takes drand, or leave it out to draw by the seed alone"),
		need(r.Beacon == "" || r.Order == Lottery, "beacon is for a lottery; with order: fifo there is no draw"),
		need(r.SignIn == "" || r.SignIn == ByEmail, "sign_in takes email, or leave it out"),
		need(r.SignIn == "" || r.LoginURL == "", "sign_in: email takes the place of a login_url; remove one"),
		checkURL("login_url", r.LoginURL), checkURL("checkout_url", r.CheckoutURL), r.checkPayment(),
	)
}

func (r *Rules) checkItems() error {
	err := need(len(r.Items) > 0 && len(r.Items) <= maxItems, "items takes 1 to %d items, each with a sku and a stock",
		maxItems)
	for i, item := range r.Items {
		name := fmt.Sprintf("items[%d].", i)
		err = cmp.Or(err,
			need(guard.IsID(item.SKU), "%ssku takes one line of 1 to 256 bytes", name),
			need(guard.IsID(item.ProductID) &&
				IsName(item.Name), "%sproduct_id and name each take one line of up to 256 bytes", name),
			need(slices.Index(r.SKUs(), item.SKU) == i, "%ssku is %q, as an earlier item's is", name, item.SKU),
			within(name+"stock", item.Stock, 1, ledger.MaxStock))
	}
	return err
}
