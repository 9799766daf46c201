package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	json "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/sale/rule"
)

// storefrontAdvice says how a shop is kept from selling a sale's stock to others.
var storefrontAdvice = map[string]string{
	rule.Shopify:     "Keep the product active, and off all sales channels, until the sale is over.",
	rule.WooCommerce: "Keep the product's visibility private until the sale is over.",
}

// addProducts fills in what the rules leave out from some of the connected shop's products.
func addProducts(command *cobra.Command, rules map[string]any, products []string) error {
	if len(products) == 0 {
		return nil
	}
	server, err := Connect(command.Flags(), config.ScopeAdmin)
	if err != nil {
		return err
	}
	var offered []types.ShopItem
	for _, name := range products {
		var product types.ShopProduct
		call := client.Call{Method: http.MethodGet, Path: "/v1/shop/product", Query: url.Values{"q": {name}}}
		if err := server.Do(command.Context(), call, &product); err != nil {
			return remoteError(err)
		}
		if product.InStorefront {
			fmt.Fprintln(command.ErrOrStderr(), printable(fmt.Sprintf("Warning: any visitor of the shop can buy %s. %s",
				product.Name, storefrontAdvice[product.Payment])))
		}
		setIfAbsent(rules, "name", product.Name)
		setIfAbsent(rules, "currency", product.Currency)
		if rules["checkout_url"] == nil {
			setIfAbsent(rules, "payment", product.Payment)
		}
		offered = append(offered, product.Items...)
	}
	rules["items"], err = itemsFromShop(rules["items"], offered)
	return badInput(err)
}

func setIfAbsent(fields map[string]any, name string, value any) {
	if fields[name] == nil || fields[name] == "" {
		fields[name] = value
	}
}

// itemsFromShop completes the items that are named or, if none is, returns all that are in stock.
func itemsFromShop(named any, offered []types.ShopItem) (items []map[string]any, err error) {
	text, _ := json.Marshal(named) // it has only text, numbers and lists
	isNull := func(item map[string]any) bool { return item == nil }
	if json.Unmarshal(text, &items) != nil || slices.ContainsFunc(items, isNull) {
		return nil, errors.New("items takes a list of items, each with a sku and a stock")
	}
	if len(items) == 0 {
		items, err = itemsInStock(offered)
		if err != nil {
			return nil, err
		}
	}
	for _, item := range items {
		at := slices.IndexFunc(offered, func(o types.ShopItem) bool { return o.SKU == item["sku"] })
		if at < 0 {
			return nil, fmt.Errorf("the product has no SKU %q; it has %s", item["sku"], skusOf(offered))
		}
		setIfAbsent(item, "name", offered[at].Name)
		setIfAbsent(item, "product_id", offered[at].ProductID)
		setIfAbsent(item, "price", offered[at].Price)
		setIfAbsent(item, "stock", offered[at].Stock)
	}
	return items, nil
}

func itemsInStock(offered []types.ShopItem) (items []map[string]any, _ error) {
	for _, item := range offered {
		switch {
		case item.Stock != nil && *item.Stock <= 0:
		case item.SKU == "":
			return nil, fmt.Errorf("%q has no SKU; give it one in the shop, or name the others with --item", item.Name)
		case item.Stock == nil:
			return nil, fmt.Errorf("the shop sets no limit on the stock of %q; give each item's with --item SKU:STOCK",
				item.SKU)
		case item.SharesStock:
			return nil, fmt.Errorf("%q shares its stock with other sizes; give each item's with --item SKU:STOCK", item.SKU)
		default:
			items = append(items, map[string]any{"sku": item.SKU})
		}
	}
	if len(items) == 0 {
		return nil, errors.New("the product is out of stock; set its stock in the shop first")
	}
	return items, nil
}

func skusOf(offered []types.ShopItem) string {
	var skus []string
	for _, item := range offered {
		skus = append(skus, cmp.Or(item.SKU, "one without a SKU"))
	}
	return strings.Join(skus, ", ")
}
