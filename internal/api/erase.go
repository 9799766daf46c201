package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/sale"
)

const (
	// MaxErasedBuyers is how many buyers one request may name.
	MaxErasedBuyers = 1000
	eraseBody       = 1 << 20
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
	sale.Erasure
	OutOfReach []string `json:"out_of_reach" doc:"Where else the ids may be."`
}

var outOfReach = []string{
	"Backups and copies of the archive. After restoring a backup, erase the buyers again.",
	"Your shop, its exports and its own Kafka topic. An order that is sent again brings its buyer back.",
	"Stripe, and the receivers of webhooks that were already delivered.",
	"Earlier versions of files, in a bucket that keeps versions.",
	"The disks of PostgreSQL and Kafka, until they have reused the space of what was deleted.",
}

// check also trims each buyer.
func (r *EraseRequest) check() error {
	invalid := func(format string, args ...any) error {
		return problemOf(http.StatusBadRequest, "invalid_body", format, args...)
	}
	if len(r.Buyers) == 0 {
		return invalid(`name a buyer, as in {"buyers": ["ann@example.com"]}`)
	}
	if len(r.Buyers) > MaxErasedBuyers {
		return invalid("the body names more than the limit of %d buyers; send fewer at a time", MaxErasedBuyers)
	}
	for i, buyer := range r.Buyers {
		r.Buyers[i] = strings.TrimSpace(buyer)
		if r.Buyers[i] == "" || len(buyer) > order.MaxIDBytes {
			return invalid("buyer %d is empty, or past the limit of %d bytes", i+1, order.MaxIDBytes)
		}
	}
	return nil
}

func (a *API) eraseBuyers(c *call) error {
	var request EraseRequest
	if err := c.readJSON(&request, eraseBody, strictly); err != nil {
		return err
	}
	if err := request.check(); err != nil {
		return err
	}
	ctx := c.request.Context()
	// Sales come first, since that part is quick, and the other goes on by itself if the caller leaves.
	inSales, err := a.sales.EraseBuyers(ctx, request.Buyers)
	if err != nil {
		return err
	}
	reply := Erased{Erasure: *inSales, NotInOrders: []int{}, OutOfReach: outOfReach}
	if a.service.IsOff() {
		return c.reply(reply)
	}
	rewritten, err := a.service.EraseBuyers(ctx, request.Buyers)
	if err != nil {
		return err
	}
	reply.Events, reply.ArchiveFiles, reply.RunID = rewritten.Records, rewritten.Files, rewritten.Run.ID
	for place := range request.Buyers {
		if !slices.Contains(rewritten.Found, place) {
			reply.NotInOrders = append(reply.NotInOrders, place)
		}
	}
	return c.reply(reply)
}
