package web

import "strings"

// AddressForm asks a winner where their order goes.
type AddressForm struct {
	// Order says what is being bought.
	Order     string
	Countries []Choice
	// Values has what the shopper has sent, by the fields' names.
	Values map[string]string
	// WrongField names the field to correct, if any.
	WrongField string
	// IsUnserved is set where the shop does not ship to the address.
	IsUnserved bool
	// IsBusy is set where the address is good, and the shop could not be reached.
	IsBusy bool
}

// Choice is one of a menu's.
type Choice struct{ Value, Text string }

// addressField is one line of the form.
type addressField struct {
	Name, Type, Autocomplete string
	IsNeeded                 bool
}

var addressFields = []addressField{
	{"email", "email", "email", true},
	{"first_name", "text", "shipping given-name", true},
	{"last_name", "text", "shipping family-name", true},
	{"country", "", "shipping country", true},
	{"street", "text", "shipping address-line1", true},
	{"street2", "text", "shipping address-line2", false},
	{"postcode", "text", "shipping postal-code", false},
	{"city", "text", "shipping address-level2", true},
	{"state", "text", "shipping address-level1", false},
	{"phone", "tel", "tel", false},
}

// Address returns the form at /v1/holds/{id}/checkout, which is sent to the same address.
func (s *Site) Address(form *AddressForm) File {
	p := s.newPage("../../../")
	p.Script = map[string]any{"form": form, "fields": addressFields}
	// Browsers apply form-action to the redirects that follow too, and the shop may lead on to any payment page.
	policy := strings.Replace(basePolicy, "; form-action 'none'", "", 1)
	return p.render("address.html", policy+ownImages)
}
