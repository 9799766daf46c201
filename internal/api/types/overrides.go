package types

// OverrideRequest sets an override.
type OverrideRequest struct {
	Hidden *bool `json:"hidden" nullable:"false" doc:"With false, a product is not hidden by the overrides of its tags."`
}

// Override keeps a product, or all with a tag, out of the lists.
type Override struct {
	Product string `json:"product,omitempty"`
	Tag     string `json:"tag,omitempty"`
	Hidden  bool   `json:"hidden"`
	SetAt   string `json:"set_at" format:"date-time"`
}

// OverrideReceipt is an override that has been stored.
type OverrideReceipt struct {
	Override
	Products int `json:"products" doc:"How many of the catalog's products it is about now."`
}

// Overrides are all that there are, oldest first.
type Overrides struct {
	Overrides []Override `json:"overrides"`
}
