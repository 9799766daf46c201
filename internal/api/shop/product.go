package shop

import (
	"strings"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
)

const maxSearchBytes = 2048

func (h *Handler) findProduct(c *route.Call) error {
	text := strings.TrimSpace(c.Query.Get("q"))
	if text == "" || len(text) > maxSearchBytes {
		return route.BadParameter("q takes a product's link, handle, id or name, of up to %d bytes", maxSearchBytes)
	}
	offer, err := h.connector.FindProduct(c.Request.Context(), text)
	if err != nil {
		return err
	}
	product := &types.ShopProduct{
		Name: offer.Name, Payment: offer.Platform, Currency: offer.Currency, InStorefront: offer.IsInStorefront,
		Items: []types.ShopItem{},
	}
	for _, v := range offer.Variants {
		product.Items = append(product.Items, types.ShopItem{
			SKU: v.SKU, Name: v.Name, ProductID: v.ProductID, Price: v.Price, Stock: v.Stock, SharesStock: v.SharesStock,
		})
	}
	return c.Reply(product)
}
