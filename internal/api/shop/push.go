package shop

import (
	"cmp"
	"time"
	"unicode/utf8"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/rankings"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/duration"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform/connector"
)

// previewLimit reads how many products a preview is to show.
func previewLimit(c *route.Call) (int, error) { return c.Number("limit", 20, 1, rankings.MaxLimit) }

func readSort(c *route.Call) (connector.Sort, error) {
	if len(c.ID) > order.MaxIDBytes || !utf8.ValidString(c.ID) {
		return connector.Sort{}, route.BadParameter("a collection's handle is text of up to %d bytes", order.MaxIDBytes)
	}
	var request types.SortRequest
	if err := c.ReadJSON(&request, maxBodyBytes, route.Strictly); err != nil {
		return connector.Sort{}, err
	}
	liftNew, err := duration.Parse(cmp.Or(request.LiftNew, "0s"))
	if err != nil {
		return connector.Sort{}, route.InvalidBody("lift_new takes a span of time, such as 14d")
	}
	return connector.Sort{Collection: c.ID, Board: request.Board, Pins: request.Pins, LiftNew: order.Millis(liftNew)}, nil
}

func (h *Handler) previewSort(c *route.Call) error {
	limit, err := previewLimit(c)
	if err != nil {
		return err
	}
	sort, err := readSort(c)
	if err != nil {
		return err
	}
	preview, err := h.connector.PreviewSort(c.Request.Context(), sort)
	if err != nil {
		return err
	}
	reply := types.SortPreview{
		Title: preview.Title, RunID: preview.RunID, Products: len(preview.Products), Moves: preview.Moves,
		Items: []types.SortedProduct{},
	}
	for i, p := range preview.Products[:min(limit, len(preview.Products))] {
		reply.Items = append(reply.Items, types.SortedProduct{
			Position: i + 1, Was: p.Was + 1, ProductID: p.ProductID, Name: p.Name, Reason: p.Reason.String(),
		})
	}
	return c.Reply(reply)
}

func (h *Handler) startSort(c *route.Call) error {
	sort, err := readSort(c)
	if err != nil {
		return err
	}
	liftNew := time.Duration(sort.LiftNew) * time.Millisecond
	c.Intend(action.Details{"board": sort.Board, "pins": sort.Pins, "lift_new_days": liftNew.Hours() / 24})
	return c.Answer(shopOf(h.connector.StartSort(c.Request.Context(), sort)))
}

func (h *Handler) endSort(c *route.Call) error {
	return c.Answer(shopOf(h.connector.EndSort(c.Request.Context(), c.ID)))
}

func (h *Handler) previewBadges(c *route.Call) error {
	limit, err := previewLimit(c)
	if err != nil {
		return err
	}
	var request types.BadgesRequest
	if err := c.ReadJSON(&request, maxBodyBytes, route.Strictly); err != nil {
		return err
	}
	preview, err := h.connector.PreviewBadges(c.Request.Context(), request.Board)
	if err != nil {
		return err
	}
	reply := types.BadgesPreview{
		RunID: preview.RunID, Badges: len(preview.Badges), Changes: preview.Changes, Items: []types.WrittenBadge{},
	}
	for _, b := range preview.Badges[:min(limit, len(preview.Badges))] {
		reply.Items = append(reply.Items, types.WrittenBadge{ProductID: b.ProductID, Name: b.Name, Badge: b.Text, Bought: b.Bought})
	}
	return c.Reply(reply)
}

func (h *Handler) startBadges(c *route.Call) error {
	var request types.BadgesRequest
	if err := c.ReadJSON(&request, maxBodyBytes, route.Strictly); err != nil {
		return err
	}
	c.Intend(action.Details{"board": request.Board})
	return c.Answer(shopOf(h.connector.StartBadges(c.Request.Context(), request.Board)))
}

func (h *Handler) endBadges(c *route.Call) error {
	return c.Answer(shopOf(h.connector.EndBadges(c.Request.Context())))
}
