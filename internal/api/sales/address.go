package sales

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/sale/checkout"
	"github.com/brisk/brisk/internal/web"
)

// addressRoute takes the form that the link to a WooCommerce checkout shows first.
func (h *Handler) addressRoute(slots route.Semaphore) *route.Route {
	return &route.Route{
		Method:       http.MethodPost,
		Path:         "/v1/holds/{id}/checkout",
		Name:         "sendAddress",
		Summary:      "Take a shopper's address, and send them to the shop's payment page",
		Bearer:       route.Anyone,
		Redirects:    true,
		IgnoresQuery: true,
		Parameters:   []string{"token"},
		Accepts:      []string{"application/x-www-form-urlencoded"},
		Handle:       h.takeAddress,
		Slots:        slots,
	}
}

func (h *Handler) takeAddress(c *route.Call) error {
	sent, err := url.ParseQuery(string(c.Body))
	if err != nil {
		return route.InvalidBody("the body is not a form's")
	}
	values := map[string]string{}
	for name := range sent {
		values[name] = strings.TrimSpace(sent.Get(name))
	}
	to := &platform.Recipient{
		FirstName: values["first_name"], LastName: values["last_name"], Email: values["email"], Phone: values["phone"],
		Street: values["street"], Street2: values["street2"], City: values["city"], State: values["state"],
		Postcode: values["postcode"], Country: values["country"],
	}
	token := c.Request.URL.Query().Get("token")
	link, err := h.sales.Hosted.GoToCheckoutWith(c.Request.Context(), c.ID, token, serverURL(c), to)
	if !isBusyPage(c, err) {
		return h.leadOn(c, link, err, values)
	}
	// A page that reloads itself would lose what the shopper has typed.
	chosen := []web.Choice{{Value: to.Country, Text: to.Country}}
	form := &web.AddressForm{Values: values, Countries: chosen, IsBusy: true}
	sendPage(c, http.StatusServiceUnavailable, h.site().Address(form))
	return nil
}

func (h *Handler) askForAddress(c *route.Call, need *checkout.NeedsAddress, values map[string]string) {
	hold := need.Hold
	form := &web.AddressForm{
		Order:  fmt.Sprintf("%d × %s, %s %s", hold.Quantity, need.Name, hold.Amount, hold.Currency),
		Values: values, WrongField: need.Field, IsUnserved: need.IsUnserved,
	}
	for _, country := range need.Countries {
		form.Countries = append(form.Countries, web.Choice{Value: country.Code, Text: country.Name})
	}
	status := http.StatusOK
	if need.Field != "" || need.IsUnserved {
		status = http.StatusUnprocessableEntity
	}
	sendPage(c, status, h.site().Address(form))
}
