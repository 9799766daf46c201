// Package rule reads and checks a sale's rules, as its operator sets them.
package rule

import (
	"reflect"
	"slices"
	"time"

	"github.com/brisk/brisk/internal/base/duration"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/sale/ledger"
)

// The values of some rules.
const (
	Lottery = "lottery"
	FIFO    = "fifo"

	ALTCHA      = "altcha"
	Turnstile   = "turnstile"
	NoChallenge = "none"

	Stripe      = "stripe"
	Shopify     = "shopify"
	WooCommerce = "woocommerce"

	ByEmail = "email"
	Drand   = "drand"

	challengeAddress = "challenge"
	RefuseAddress    = "refuse"
)

// Rules are a sale as its operator has set it. The tag "change" says what may change once someone
// has entered (always), and what voids the passes given so far (admission). The rest is frozen then too.
type Rules struct {
	Name     string     `json:"name" required:"false" change:"always"`
	Items    []SaleItem `json:"items" nullable:"false"`
	Currency string     `json:"currency" required:"false"`

	OpensAt             time.Time  `json:"opens_at"`
	RegistrationOpensAt *time.Time `json:"registration_opens_at" required:"false"`
	ClosesAt            *time.Time `json:"closes_at" required:"false" change:"always"`

	Order    string `json:"order" required:"false" enum:"lottery,fifo"`
	Rate     int    `json:"rate" required:"false" change:"always"`
	Hold     Span   `json:"hold" required:"false"`
	Claim    Span   `json:"claim" required:"false"`
	PerBuyer int    `json:"per_buyer" required:"false"`

	MailClaim    Span   `json:"mail_claim" required:"false" doc:"The time to claim for a shopper who is told by mail, from when that is sent."`
	AllOrNothing bool   `json:"all_or_nothing" required:"false" doc:"A shopper gets their whole quantity, or none."`
	WaitingList  bool   `json:"waiting_list" required:"false" change:"always" doc:"Shoppers may join the line of an item that is sold out."`
	Beacon       string `json:"beacon" required:"false" doc:"drand, to draw by its public randomness, or empty."`
	SignIn       string `json:"sign_in" required:"false" change:"always" doc:"email, to let anybody sign in by a mailed link, or empty."`

	MinAccountAge    Span     `json:"min_account_age" required:"false" change:"admission"`
	Invited          []string `json:"invited" required:"false" change:"admission"`
	ExcludeWinnersOf []string `json:"exclude_winners_of" required:"false" change:"admission"`
	Challenge        string   `json:"challenge" required:"false" enum:"altcha,turnstile,none" change:"admission"`
	BotThreshold     float64  `json:"bot_threshold" required:"false" change:"admission"`
	IPLimit          int      `json:"ip_limit" required:"false" change:"always"`
	IPAction         string   `json:"ip_action" required:"false" enum:"challenge,refuse" change:"always"`

	LoginURL     string `json:"login_url" required:"false" change:"always"`
	CheckoutURL  string `json:"checkout_url" required:"false" change:"always"`
	FeedRankings *bool  `json:"feed_rankings" required:"false"`
	Practice     bool   `json:"practice" required:"false"`

	Payment           string   `json:"payment" required:"false" doc:"stripe, shopify or woocommerce, or empty for a checkout of your own."`
	ShippingCountries []string `json:"shipping_countries" required:"false" change:"always"`
	Tax               bool     `json:"tax" required:"false" change:"always"`
	TaxBehavior       string   `json:"tax_behavior" required:"false" change:"always" doc:"inclusive or exclusive. Empty takes the default of the Stripe account."`
	SuccessURL        string   `json:"success_url" required:"false" change:"always"`
	RoomURL           string   `json:"room_url" required:"false" change:"always"`
}

// SaleItem is one thing on sale, such as a size.
type SaleItem struct {
	SKU       string `json:"sku"`
	Name      string `json:"name" required:"false"`
	ProductID string `json:"product_id" required:"false"`
	Stock     int    `json:"stock"`
	Price     Price  `json:"price" required:"false"`
}

const usualRegistration = 10 * time.Minute

func usualRules() *Rules {
	return &Rules{
		Currency:      "USD",
		Order:         Lottery,
		Rate:          200,
		Hold:          Span(5 * time.Minute),
		Claim:         Span(time.Minute),
		MailClaim:     Span(ledger.UsualMailClaim),
		PerBuyer:      1,
		MinAccountAge: Span(30 * duration.Day),
		Challenge:     ALTCHA,
		BotThreshold:  0.7,
		IPLimit:       3,
		IPAction:      challengeAddress,
	}
}

// Terms returns the rules that the ledger applies.
func (r *Rules) Terms() ledger.Terms {
	return ledger.Terms{
		HoldMs:         time.Duration(r.Hold).Milliseconds(),
		ClaimMs:        time.Duration(r.Claim).Milliseconds(),
		MailClaimMs:    time.Duration(r.MailClaim).Milliseconds(),
		IsAllOrNothing: r.AllOrNothing,
		HasWaitingList: r.WaitingList,
		Currency:       r.Currency,
		FeedsRankings:  *r.FeedRankings,
		IsPractice:     r.Practice,
	}
}

// Stock returns the items as a new sale's ledger has them.
func (r *Rules) Stock() []ledger.Item {
	items := make([]ledger.Item, len(r.Items))
	for i, item := range r.Items {
		items[i] = ledger.Item{
			SKU:       item.SKU,
			ProductID: item.ProductID,
			Price:     string(item.Price),
			Stock:     item.Stock,
			Available: item.Stock,
		}
	}
	return items
}

// SKUs returns those of the items, in order.
func (r *Rules) SKUs() []string {
	skus := make([]string, len(r.Items))
	for i := range r.Items {
		skus[i] = r.Items[i].SKU
	}
	return skus
}

// Item returns an item's index. The only item needs no sku.
func (r *Rules) Item(sku string) (int, error) {
	if sku == "" && len(r.Items) == 1 {
		return 0, nil
	}
	if index := slices.IndexFunc(r.Items, func(item SaleItem) bool { return item.SKU == sku }); index >= 0 {
		return index, nil
	}
	return 0, refusal.New(refusal.UnknownSKU, "sku must be one of the sale's: %q", r.SKUs())
}

// Invites reports whether the list of invited accounts lets one take part.
func (r *Rules) Invites(account string) bool {
	_, isListed := slices.BinarySearch(r.Invited, account)
	return isListed || len(r.Invited) == 0
}

// Suspects reports whether a bot score is above the threshold.
func (r *Rules) Suspects(score uint8) bool { return float64(score)/100 > r.BotThreshold }

// HasClosed reports whether the closing time has come.
func (r *Rules) HasClosed(now time.Time) bool { return r.ClosesAt != nil && !now.Before(*r.ClosesAt) }

// Differences are the names of the rules that differ between two versions.
type Differences struct {
	// Always may change at any time.
	Always []string
	// Admission void the passes that have been given, and are frozen once someone has entered.
	Admission []string
	// Frozen are the others that cannot change once someone has entered.
	Frozen []string
}

// All returns the names, sorted.
func (d Differences) All() []string {
	return slices.Sorted(slices.Values(slices.Concat(d.Always, d.Admission, d.Frozen)))
}

// Differences compares the rules with others.
func (r *Rules) Differences(other *Rules) (d Differences) {
	byTag := map[string]*[]string{"always": &d.Always, "admission": &d.Admission, "": &d.Frozen}
	mine := reflect.ValueOf(r).Elem()
	theirs := reflect.ValueOf(other).Elem()
	for field := range mine.Type().Fields() {
		if !reflect.DeepEqual(mine.FieldByIndex(field.Index).Interface(), theirs.FieldByIndex(field.Index).Interface()) {
			names := byTag[field.Tag.Get("change")]
			*names = append(*names, field.Tag.Get("json"))
		}
	}
	return d
}
