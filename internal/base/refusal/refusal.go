// Package refusal names the reasons for which a service says no. The API gives each code its HTTP status.
package refusal

import (
	"errors"
	"fmt"
	"time"
)

// Code is the stable name of a refusal.
type Code string

// Refusals of the best-seller service.
const (
	Recovering      Code = "recovering"
	NoRun           Code = "no_run"
	UnknownRun      Code = "unknown_run"
	BadCatalog      Code = "invalid_catalog"
	ArchiveDamaged  Code = "archive_damaged"
	Unauditable     Code = "unauditable"
	PeriodExpired   Code = "period_expired"
	NoRates         Code = "no_rates"
	BuyerKeyInUse   Code = "buyer_key_in_use"
	UnknownImport   Code = "unknown_import"
	UndoneImport    Code = "import_undone"
	PatchedSince    Code = "catalog_patched"
	BadBatch        Code = "invalid_batch"
	RankingOff      Code = "ranking_off"
	UnknownOverride Code = "unknown_override"
)

// Refusals about the connected shop.
const (
	NotConnected Code = "not_connected"
	OtherShop    Code = "other_shop"
	ShopRefuses  Code = "shop_refuses"
	NotPushed    Code = "not_pushed"
	StillPushing Code = "still_pushing"
)

// Refusals of a sale's operator.
const (
	UnknownSale  Code = "unknown_sale"
	InvalidRules Code = "invalid_rules"
	RulesFrozen  Code = "rules_frozen"
	SaleExists   Code = "sale_exists"
	Unreconciled Code = "unreconciled"
	NotRestored  Code = "not_restored"
	SaleClosed   Code = "sale_closed"
	SaleInUse    Code = "sale_in_use"
	SaleErased   Code = "sale_erased"
	Diverged     Code = "diverged"
	NoDraw       Code = "no_draw"
	OverLimit    Code = "over_limit"
	InvalidBody  Code = "invalid_body"
)

// Refusals of a shopper.
const (
	InvalidToken    Code = "invalid_token"
	TokenExpired    Code = "token_expired"
	InvalidPass     Code = "invalid_pass"
	PassExpired     Code = "pass_expired"
	AccountTooNew   Code = "account_too_new"
	NotInvited      Code = "not_invited"
	EarlierWinner   Code = "earlier_winner"
	ChallengeFailed Code = "challenge_failed"
	HarderChallenge Code = "harder_challenge"
	TooManyAttempts Code = "too_many_attempts"
	TooManyAccounts Code = "too_many_accounts"
	TooManyChanges  Code = "too_many_changes"
	WrongDevice     Code = "wrong_device"
	DeviceUsed      Code = "device_used"
	UnknownSKU      Code = "unknown_sku"
	InvalidQuantity Code = "invalid_quantity"
	NotOpen         Code = "not_open"
	SoldOut         Code = "sold_out"
	NoEntry         Code = "no_entry"
	Overloaded      Code = "overloaded"
	Unavailable     Code = "unavailable"
)

// Refusals of a sign-in by e-mail.
const (
	InvalidEmail Code = "invalid_email"
	LinkUsed     Code = "link_used"
	LinkExpired  Code = "link_expired"
	TooManyMails Code = "too_many_mails"
	// NoMail is for a sale or a server that is not set up for the mail that was asked for.
	NoMail Code = "no_mail"
)

// Refusals of a checkout.
const (
	UnknownHold    Code = "unknown_hold"
	HoldExpired    Code = "hold_expired"
	AlreadyPaid    Code = "already_paid"
	PaymentUsed    Code = "payment_used"
	UnknownPayment Code = "unknown_payment"
	CaptureFailed  Code = "capture_failed"
	NotSold        Code = "not_sold"
	WrongToken     Code = "wrong_checkout_token"
)

// Error is a refusal. Its message is for the caller, and holds no secret.
type Error struct {
	Code    Code
	Message string
	// RetryAfter is 0 unless waiting helps.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Message }

// New returns a refusal.
func New(code Code, format string, args ...any) error { return After(0, code, format, args...) }

// After returns a refusal that passes with time.
func After(wait time.Duration, code Code, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...), wait}
}

// CodeOf returns "" for any error that is no refusal.
func CodeOf(err error) Code {
	if refused, is := errors.AsType[*Error](err); is {
		return refused.Code
	}
	return ""
}
