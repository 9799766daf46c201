package admin

import (
	"net/http"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/order"
)

var outOfReach = []string{
	"Backups and copies of the archive. After restoring a backup, erase the buyers again.",
	"Your shop, its exports and its own Kafka topic. An order that is sent again brings its buyer back.",
	"Stripe, and the receivers of webhooks that were already delivered.",
	"Earlier versions of files, in a bucket that keeps versions.",
	"The disks of PostgreSQL and Kafka, until they have reused the space of what was deleted.",
}

const eraseBody = 1 << 20

// checkErasure also trims each buyer.
func checkErasure(r *types.EraseRequest) error {
	invalid := func(format string, args ...any) error {
		return route.NewProblem(http.StatusBadRequest, "invalid_body", format, args...)
	}
	if len(r.Buyers) == 0 {
		return invalid(`name a buyer, as in {"buyers": ["ann@example.com"]}`)
	}
	if len(r.Buyers) > types.MaxErasedBuyers {
		return invalid("the body names more than the limit of %d buyers; send fewer at a time", types.MaxErasedBuyers)
	}
	for i, buyer := range r.Buyers {
		r.Buyers[i] = strings.TrimSpace(buyer)
		if r.Buyers[i] == "" || len(buyer) > order.MaxIDBytes {
			return invalid("buyer %d is empty, or past the limit of %d bytes", i+1, order.MaxIDBytes)
		}
	}
	return nil
}

func (h *Handler) eraseBuyers(c *route.Call) error {
	var request types.EraseRequest
	if err := c.ReadJSON(&request, eraseBody, route.Strictly); err != nil {
		return err
	}
	if err := checkErasure(&request); err != nil {
		return err
	}
	c.Intend(action.Details{"buyers": len(request.Buyers)})
	ctx := c.Request.Context()
	// Sales come first, since that part is quick, and the other goes on by itself if the caller leaves.
	inSales, err := h.sales.Retention.EraseBuyers(ctx, request.Buyers)
	if err != nil {
		return err
	}
	c.Note(action.Details{"sales": len(inSales.Sales), "unreached": len(inSales.Unreached)})
	reply := types.Erased{Erasure: *inSales, NotInOrders: []int{}, OutOfReach: outOfReach}
	if h.service.IsOff() {
		return c.Reply(reply)
	}
	rewritten, err := h.service.Rewriter.EraseBuyers(ctx, request.Buyers)
	if err != nil {
		return err
	}
	c.Note(action.Details{"events": rewritten.Records})
	reply.Events = rewritten.Records
	reply.ArchiveFiles = rewritten.Files
	reply.RunID = rewritten.Run.ID
	for place := range request.Buyers {
		if !slices.Contains(rewritten.Found, place) {
			reply.NotInOrders = append(reply.NotInOrders, place)
		}
	}
	return c.Reply(reply)
}
