package orderfile

import (
	"cmp"
	"strings"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/platform"
)

// checkNewsText refuses a shop's object that has invalid bytes in an id or a name. Its decoder has made them U+FFFD.
func (r *objectReader) checkNewsText(text string, news *platform.News) *input.Error {
	err := r.checkText(text)
	if err == nil || news == nil {
		return nil
	}
	var used []string
	for _, event := range news.Events {
		used = append(used, event.OrderID, event.BuyerID, event.Region, event.ProductID)
		for _, item := range event.Items {
			used = append(used, item.ProductID)
		}
	}
	for _, said := range news.Descriptions {
		used = append(used, said.Name)
	}
	if !strings.Contains(strings.Join(used, ""), "\ufffd") {
		return nil
	}
	return input.RowError(input.Fatal(input.Errorf("an id or a product's name %v", err)))
}

// takeNews takes an order or a refund as a shop's API has written it.
func (r *objectReader) takeNews(shop string, news *platform.News, err error) *input.Error {
	r.shop = shop
	if err != nil {
		return input.RowError(input.Errorf("this is %s's JSON, but %v", shop, err))
	}
	if r.options.Shop != nil && news.Shop != "" {
		if err := r.options.Shop.Check(news.Shop); err != nil {
			return input.RowError(input.Fatal(err))
		}
	}
	for _, event := range news.Events {
		if r.options.Latest > 0 && event.Time > r.options.Latest {
			return input.CellError("ts", event.Time.String(), ErrFuture)
		}
		event.Region = cmp.Or(r.constants[regionField], event.Region)
		r.parsed = append(r.parsed, parsedRow{event: event})
	}
	for _, said := range news.Descriptions {
		if err := r.sink.Product(&catalog.Row{
			ID:       said.ProductID,
			Name:     said.Name,
			NameRank: int64(said.Time),
		}); err != nil {
			return input.RowError(err)
		}
	}
	for _, topic := range news.Remarks {
		r.note(topic, "")
	}
	return nil
}
