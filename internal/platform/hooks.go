package platform

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/order"
)

// HookPath returns where a server takes a platform's webhooks.
func HookPath(platformName string) string { return "/v1/hooks/" + platformName }

// IsSigned reports whether a signature is the base64 of a body's HMAC-SHA256 under one of the secrets, as both shops
// make it.
func IsSigned(body []byte, signature string, secrets []string) bool {
	given, err := base64.StdEncoding.DecodeString(strings.TrimSpace(signature))
	return err == nil && slices.ContainsFunc(secrets, func(secret string) bool {
		mac := hmac.New(sha256.New, []byte(secret))
		_, _ = mac.Write(body) // a hash takes anything
		return hmac.Equal(given, mac.Sum(nil))
	})
}

// DeletedID reads a deletion. The topic is not signed, so a whole order or product must not pass for one.
func DeletedID(body []byte) (ID, error) {
	var deletion struct {
		ID      ID             `json:"id"`
		Lines   jsontext.Value `json:"line_items"`
		Title   jsontext.Value `json:"title"`
		Name    jsontext.Value `json:"name"`
		OrderID jsontext.Value `json:"order_id"`
	}
	err := Decode(body, &deletion)
	if err == nil && (deletion.ID == "" ||
		len(deletion.Lines)+len(deletion.Title)+len(deletion.Name)+len(deletion.OrderID) > 0) {
		err = errors.New("it is not a deletion, which has only an id")
	}
	return deletion.ID, err
}

// DeletedProduct returns the news that hides a product.
func DeletedProduct(l *catalog.Listing, at order.Time) *News {
	l.Say(catalog.HiddenFact, "true", at)
	return &News{Listings: []*catalog.Listing{l}}
}
