package types

// ConnectRequest connects a shop.
type ConnectRequest struct {
	Platform string `json:"platform" enum:"shopify,woocommerce"`
	Shop     string `json:"shop" doc:"The shop's address. For Shopify, the one that ends in .myshopify.com."`
	Key      string `json:"key" doc:"A consumer key, a client id, or a fixed access token."`
	Secret   string `json:"secret,omitempty" doc:"The key's secret. With a fixed token it is needed only for webhooks."`
	History  string `json:"history,omitempty" doc:"How far back to load orders, such as 90d. Without it, 400d."`
}

// Shop is the state of the connected shop. It has no key.
type Shop struct {
	Connected bool   `json:"connected"`
	Platform  string `json:"platform,omitempty"`
	Address   string `json:"address,omitempty"`
	Webhooks  string `json:"webhooks,omitempty" doc:"Where the shop has been told to send them."`

	Requested int64  `json:"requested" doc:"How many syncs have been asked for."`
	Served    int64  `json:"served" doc:"How many of those have ended. Wait until this reaches what your call gave as requested."`
	Step      string `json:"step,omitempty" doc:"What a sync is doing now."`
	Products  int    `json:"products" doc:"How many the current or last sync has read."`
	Orders    int    `json:"orders" doc:"How many new or changed ones it has stored."`

	LastGood   string   `json:"last_good,omitempty" format:"date-time" doc:"When the last good sync ended."`
	OrdersFrom string   `json:"orders_from,omitempty" format:"date-time" doc:"How far back orders have been asked for."`
	Error      string   `json:"error,omitempty" doc:"Why the last sync has failed."`
	Warnings   []string `json:"warnings,omitempty"`

	Sorts  []Sort      `json:"sorts,omitempty"`
	Badges *ShopBadges `json:"badges,omitempty"`
}

// SortRequest says how a collection is sorted.
type SortRequest struct {
	Board   string   `json:"board,omitempty" doc:"Without it, the default one."`
	Pins    []string `json:"pins,omitempty" doc:"The products that come first, by id or SKU."`
	LiftNew string   `json:"lift_new,omitempty" doc:"For how long after its release a product comes next, such as 14d."`
}

// Push is the last attempt to write to the shop.
type Push struct {
	Undoing  bool   `json:"undoing,omitempty" doc:"What Brisk has written is yet to be taken back."`
	PushedAt string `json:"pushed_at,omitempty" format:"date-time"`
	Changes  int    `json:"changes" doc:"How many products it has changed."`
	Error    string `json:"error,omitempty"`
}

// Sort is a collection that is kept in best-seller order.
type Sort struct {
	Collection string `json:"collection"`
	SortRequest
	Push
}

// SortPreview is what sorting a collection would do now.
type SortPreview struct {
	Title    string          `json:"title"`
	RunID    string          `json:"run_id"`
	Products int             `json:"products"`
	Moves    int             `json:"moves" doc:"How many products would be changed."`
	Items    []SortedProduct `json:"items" doc:"The first products, in the new order."`
}

// SortedProduct is one of a SortPreview.
type SortedProduct struct {
	Position  int    `json:"position"`
	Was       int    `json:"was"`
	ProductID string `json:"product_id"`
	Name      string `json:"name"`
	Reason    string `json:"reason" enum:"pinned,new,ranked,unranked,sold_out"`
}

// BadgesRequest says which badges are written to the shop.
type BadgesRequest struct {
	Board string `json:"board,omitempty" doc:"Without it, the default one."`
}

// ShopBadges are those that are written to the shop.
type ShopBadges struct {
	BadgesRequest
	Push
}

// BadgesPreview is what writing the badges would do now.
type BadgesPreview struct {
	RunID   string         `json:"run_id"`
	Badges  int            `json:"badges" doc:"How many products have one."`
	Changes int            `json:"changes" doc:"How many products would be changed."`
	Items   []WrittenBadge `json:"items" doc:"The first of them, best rank first."`
}

// WrittenBadge is one of a BadgesPreview.
type WrittenBadge struct {
	ProductID string `json:"product_id"`
	Name      string `json:"name"`
	Badge     string `json:"badge,omitempty"`
	Bought    int    `json:"bought,omitempty"`
}
