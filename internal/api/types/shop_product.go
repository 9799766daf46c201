package types

// ShopProduct is a product of the connected shop, as a sale's rules would have it.
type ShopProduct struct {
	Name         string     `json:"name"`
	Payment      string     `json:"payment" enum:"shopify,woocommerce"`
	Currency     string     `json:"currency"`
	InStorefront bool       `json:"in_storefront" doc:"Any visitor of the shop can buy it, and so take the sale's stock."`
	Items        []ShopItem `json:"items" nullable:"false"`
}

// ShopItem is one of its variants.
type ShopItem struct {
	SKU         string `json:"sku" doc:"Empty where the shop gives it none. It cannot be in a sale then."`
	Name        string `json:"name"`
	ProductID   string `json:"product_id"`
	Price       string `json:"price"`
	Stock       *int   `json:"stock" doc:"Null where the shop does not count it, or sells beyond it."`
	SharesStock bool   `json:"shares_stock,omitempty" doc:"The stock is that of all the product's variants together."`
}
