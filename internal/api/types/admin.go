package types

import (
	"github.com/brisk/brisk/internal/ranking/ingest"
	"github.com/brisk/brisk/internal/sale/retention"
)

// EraseRequest names buyers in the body, since proxies log paths and queries.
type EraseRequest struct {
	Buyers []string `json:"buyers" doc:"Up to 1,000 ids or addresses."`
}

// Erased is what erasing some buyers has done.
type Erased struct {
	Events       int64  `json:"events" doc:"The stored events that had one of the ids. A cluster counts each shard's copy."`
	ArchiveFiles int64  `json:"archive_files" doc:"The files of the archive that were replaced."`
	RunID        string `json:"run_id,omitempty" doc:"The run that was made afterwards."`
	NotInOrders  []int  `json:"not_in_orders" doc:"The places in the request, from 0, of the buyers that no stored event had."`
	retention.Erasure
	OutOfReach []string `json:"out_of_reach" doc:"Where else the ids may be."`
}

// Import is what one call of brisk import, or one upload in the console, has sent.
type Import struct {
	ID      string             `json:"id"`
	SentAt  string             `json:"sent_at" format:"date-time"`
	State   ingest.ImportState `json:"state" enum:"stored,undoing,undone"`
	Files   []string           `json:"files"`
	Events  int                `json:"events" doc:"The rows or objects of its orders."`
	Catalog bool               `json:"catalog" doc:"Whether it has sent products or categories."`
}

// Imports lists the last ones, newest first.
type Imports struct {
	Imports []Import `json:"imports"`
}

// UndoRequest says what becomes of the catalog of an import that is undone.
type UndoRequest struct {
	KeepCatalog bool `json:"keep_catalog,omitempty" doc:"Take back only the orders."`
	Force       bool `json:"force,omitempty" doc:"Go back to the earlier catalog even though that loses later patches."`
}

// Undone is what undoing an import has done.
type Undone struct {
	Import          Import `json:"import"`
	AlreadyUndone   bool   `json:"already_undone" doc:"Whether the import had been undone before."`
	CatalogRestored bool   `json:"catalog_restored" doc:"Whether the catalog has gone back to what it was before."`
	Run             Run    `json:"run" doc:"The run that was made afterwards."`
}

// BuyerKey tells whether two servers give an e-mail address the same hash.
type BuyerKey struct {
	Fingerprint string `json:"fingerprint" doc:"The same on servers that have the same key."`
}

// BuyerKeyRequest gives a new server the key of the one whose events it is to get.
type BuyerKeyRequest struct {
	Key string `json:"key" doc:"The text in that server's file buyer-key."`
}

// ReplayedCatalog says that another server's catalog is on disk. It takes effect in the next run.
type ReplayedCatalog struct {
	Products   int  `json:"products" doc:"The products that were taken."`
	Categories int  `json:"categories" doc:"The categories that were taken, besides the root."`
	Listings   int  `json:"listings" doc:"The products and categories that webhooks had told of."`
	KeptOwn    bool `json:"kept_own" doc:"Set if the server had products or categories, which it has kept."`
}
