package config

import (
	_ "embed" // for the default words
)

// Pages are a shop's look and words.
type Pages struct {
	Name, Language     string
	Logo, CSS          Upload
	Accent, DarkAccent string
	// ShopURL is what products' addresses that begin with / belong to.
	ShopURL     string
	ShowsImages bool
	// Strings replace the usual ones.
	Strings map[string]string
}

// Upload is a shop's file. Extension has its dot, in lower case.
type Upload struct {
	Content   []byte
	Extension string
}
