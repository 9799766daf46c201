// Package shop has the routes of the connected shop: its keys, its sync, and what is written back to it.
package shop

import (
	"cmp"
	"net/http"
	"time"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/duration"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/platform/connector"
	"github.com/brisk/brisk/internal/ranking/board"
)

const (
	// usualHistory lets a month be compared with the same month of the year before.
	usualHistory = "400d"
	maxBodyBytes = 64 << 10
)

// Handler has the routes of this package.
type Handler struct{ connector *connector.Connector }

// New returns a handler.
func New(connector *connector.Connector) *Handler { return &Handler{connector: connector} }

// Routes returns this package's part of the table.
func (h *Handler) Routes() []*route.Route {
	// Most of these wait for the shop.
	slots := make(route.Semaphore, 8)
	const sortPath, badgesPath = "/v1/shop/sorts/{id}", "/v1/shop/badges"
	changes := []*route.Route{
		{
			Method: http.MethodPut, Path: "/v1/shop", Name: "connectShop", Handle: h.connect, Body: types.ConnectRequest{},
			Summary: "Check a shop's keys, store them, and start to load it",
		},
		{
			Method: http.MethodDelete, Path: "/v1/shop", Name: "disconnectShop", Handle: h.disconnect,
			Summary: "Remove Brisk's webhooks from the shop, and forget its keys", Parameters: []string{"force"},
		},
		{
			Method: http.MethodPost, Path: "/v1/shop/sync", Name: "syncShop", Handle: h.sync,
			Summary: "Start a full sync",
		},
		{
			Method: http.MethodGet, Path: "/v1/shop/product", Name: "findShopProduct", Handle: h.findProduct,
			Summary: "A product's variants, prices and stock, as the shop has them now", Parameters: []string{"q"},
			Reply: types.ShopProduct{},
		},
		{
			Method: http.MethodPost, Path: sortPath + "/preview", Name: "previewSort", Handle: h.previewSort,
			Summary: "Show how a collection would be sorted", Parameters: []string{"limit"},
			Body: types.SortRequest{}, Reply: types.SortPreview{}, ChangesNothing: true,
		},
		{
			Method: http.MethodPut, Path: sortPath, Name: "startSort", Handle: h.startSort, Body: types.SortRequest{},
			Summary: "Keep a collection in best-seller order",
		},
		{
			Method: http.MethodDelete, Path: sortPath, Name: "endSort", Handle: h.endSort,
			Summary: "Put a collection's earlier order back",
		},
		{
			Method: http.MethodPost, Path: badgesPath + "/preview", Name: "previewBadges", Handle: h.previewBadges,
			Summary: "Show the badges that would be written to the shop", Parameters: []string{"limit"},
			Body: types.BadgesRequest{}, Reply: types.BadgesPreview{}, ChangesNothing: true,
		},
		{
			Method: http.MethodPut, Path: badgesPath, Name: "startBadges", Handle: h.startBadges, Body: types.BadgesRequest{},
			Summary: "Keep each product's badge written to the shop",
		},
		{
			Method: http.MethodDelete, Path: badgesPath, Name: "endBadges", Handle: h.endBadges,
			Summary: "Take the badges out of the shop",
		},
	}
	for _, r := range changes {
		r.Scope = config.ScopeAdmin
		r.Slots = slots
		if r.Reply == nil {
			r.Reply = types.Shop{}
		}
	}
	return append(changes, &route.Route{
		Method: http.MethodGet, Path: "/v1/shop", Name: "getShop",
		Summary: "The connected shop, and the state of its sync",
		Scope:   config.ScopeRead,
		Reply:   types.Shop{},
		Handle:  func(c *route.Call) error { return c.Answer(shopOf(h.connector.Status(c.Request.Context()))) },
	})
}

func (h *Handler) connect(c *route.Call) error {
	var request types.ConnectRequest
	if err := c.ReadJSON(&request, maxBodyBytes, route.Strictly); err != nil {
		return err
	}
	history, err := duration.Parse(cmp.Or(request.History, usualHistory))
	if err != nil || history <= 0 {
		return route.InvalidBody("history takes a span of time, such as 90d")
	}
	keys := connector.Keys{Platform: request.Platform, Shop: request.Shop, Key: request.Key, Secret: request.Secret}
	c.Intend(action.Details{"history": cmp.Or(request.History, usualHistory)})
	shop, err := shopOf(h.connector.Connect(c.Request.Context(), keys, history))
	if err != nil {
		return err
	}
	// The address is recorded only once it has proved to be one, since a key is easily pasted in its place.
	c.NoteSubject(shop.Address)
	c.Note(action.Details{"platform": shop.Platform})
	return c.Reply(shop)
}

func (h *Handler) disconnect(c *route.Call) error {
	force := c.Query.Get("force") == "true"
	if connected, err := h.connector.Status(c.Request.Context()); err == nil {
		c.NoteSubject(connected.Address)
	}
	c.Intend(action.Details{"force": force})
	return c.Answer(shopOf(h.connector.Disconnect(c.Request.Context(), force)))
}

func (h *Handler) sync(c *route.Call) error {
	return c.Answer(shopOf(h.connector.RequestSync(c.Request.Context())))
}

// timeText is empty for a time that has not come about.
func timeText(at order.Time) string {
	if at == 0 {
		return ""
	}
	return at.String()
}

func pushOf(push connector.Push, isEnding bool) types.Push {
	return types.Push{Undoing: isEnding, PushedAt: timeText(push.At), Changes: push.Changes, Error: push.Error}
}

// shopOf passes an error on.
func shopOf(s *connector.Status, err error) (*types.Shop, error) {
	if err != nil {
		return nil, err
	}
	shop := &types.Shop{
		Connected: s.ID != "", Platform: s.Platform, Address: s.Address, Webhooks: s.HookURL,
		Requested: s.Requested, Served: s.Served, Step: s.Step, Products: s.Products, Orders: s.Orders,
		LastGood: timeText(s.LastGood), OrdersFrom: timeText(s.LoadedFrom), Error: s.Error, Warnings: s.Warnings,
	}
	for _, sort := range s.Sorts {
		rules := types.SortRequest{Board: sort.Board, Pins: sort.Pins}
		if sort.LiftNew > 0 {
			rules.LiftNew = board.Window(time.Duration(sort.LiftNew) * time.Millisecond).String()
		}
		push := pushOf(s.Sorted[sort.Collection], sort.IsEnding)
		shop.Sorts = append(shop.Sorts, types.Sort{Collection: sort.Collection, SortRequest: rules, Push: push})
	}
	if s.Badges != nil {
		shop.Badges = &types.ShopBadges{Push: pushOf(s.BadgesWritten, s.Badges.IsEnding)}
		shop.Badges.Board = s.Badges.Board
	}
	return shop, nil
}

// Collect adds the metrics of the sync.
func (h *Handler) Collect(s route.Sampler) {
	status := h.connector.LastStatus()
	s.Add("shop_connected", "1 while a shop is connected.", route.OneIf(status.ID != ""))
	s.Add("shop_sync_age_seconds", "The time since the last good sync, or else since the shop was connected.",
		h.connector.SyncAge().Seconds())
	s.Add("shop_sync_every_seconds", "The setting sync.every.", h.connector.SyncEvery().Seconds())
	s.Add("shop_sync_failing", "1 if the last sync has failed.", route.OneIf(status.Error != ""))
	s.Add("shop_push_failing", "1 if the last attempt to sort a collection or to write badges has failed.",
		route.OneIf(status.IsPushFailing()))
}
