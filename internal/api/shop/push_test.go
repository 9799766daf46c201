package shop_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/platform"
	"github.com/brisk/brisk/internal/testenv"
	"github.com/brisk/brisk/internal/testenv/fakeshop"
)

const sortAll = "PUT /v1/shop/sorts/all"

func TestACollectionIsPreviewedSortedKeptAndPutBack(t *testing.T) {
	onBoth(t, func(t *testing.T, c *connected) {
		c.withPublicURL()
		c.sell(time.Hour, "mug", 9)
		c.sell(time.Hour, "bowl", 8)
		c.sell(time.Hour, "dish", 5)
		c.sell(time.Hour, "cup", 3)
		c.byHandle["bowl"].IsSoldOut = true
		c.connect()
		c.sync()

		preview := testenv.Decode[types.SortPreview](t, c.OK("POST /v1/shop/sorts/all/preview", ""))
		var rows []string
		for _, item := range preview.Items {
			rows = append(rows, fmt.Sprint(item.Name, " ", item.Was, " ", item.Reason))
		}
		testenv.Same(t, strings.Join(rows, ", "), "mug 5 ranked, dish 4 ranked, cup 3 ranked, apron 1 unranked, bowl 2 sold_out")
		testenv.Same(t, c.takeWrites(), 0)

		testenv.Same(t, c.do(sortAll, "").Sorts[0].Changes, preview.Moves)
		testenv.Same(t, c.shown(), "mug dish cup apron bowl")
		testenv.Same(t, c.takeWrites(), preview.Moves)

		// Neither the webhooks of those writes nor further passes cause more.
		for range 2 {
			c.Advance(time.Hour)
			c.step()
		}
		c.sync()
		testenv.Same(t, c.takeWrites(), 0)

		c.edit(func() { c.sell(0, "cup", 20) })
		c.sync()
		testenv.Same(t, c.shown(), "cup mug dish apron bowl")
		testenv.Same(t, c.takeWrites(), 1)

		c.edit(func() {
			fresh := c.addProduct("zest")
			fresh.Created = c.Now()
			fresh.Updated = c.Now()
		})
		c.do(sortAll, `{"pins": ["SKU-apron"], "lift_new": "14d"}`)
		testenv.Same(t, c.shown(), "apron zest cup mug dish bowl")
		testenv.Same(t, c.ranks(), "cup 23, mug 9, bowl 8, dish 5")

		c.Call("admin", "DELETE /v1/shop", "").Refused(t, 409, "still_pushing")
		c.Start(month)
		testenv.Same(t, len(c.do("DELETE /v1/shop/sorts/all", "").Sorts), 0)
		testenv.Same(t, c.shown(), "apron bowl cup dish mug zest")
		c.takeWrites()
		c.sync()
		testenv.Same(t, c.takeWrites(), 0)
	})
}

func TestALargeCollectionIsSortedThoughTheFirstAttemptBreaksOff(t *testing.T) {
	onBoth(t, func(t *testing.T, c *connected) {
		var sold []string
		for i := range 600 {
			handle := fmt.Sprintf("p%03d", i)
			c.addProduct(handle)
			c.sell(time.Hour, handle, i+1)
			sold = append([]string{handle}, sold...)
		}
		c.connect()
		before := c.shown()
		c.edit(func() {
			c.store.Intercept = func(w http.ResponseWriter, _ *http.Request, _ string) bool {
				if c.store.Writes >= 250 {
					w.WriteHeader(http.StatusServiceUnavailable)
				}
				return c.store.Writes >= 250
			}
		})
		testenv.Contains(t, c.do(sortAll, "").Sorts[0].Error, "status 503")
		testenv.Same(t, c.Metric("shop_push_failing"), 1)

		c.failWhen("", 0)
		testenv.Same(t, c.sync().Sorts[0].Error, "")
		testenv.Same(t, c.shown(), strings.Join(sold, " ")+" apron bowl cup dish mug")
		c.do("DELETE /v1/shop/sorts/all", "")
		testenv.Same(t, c.shown(), before)
	})
}

func TestShopifysOwnSortOrderIsReplacedAndPutBack(t *testing.T) {
	c := newConnected(t, platform.Shopify)
	all := c.store.Collections[0]
	all.SortOrder = "ALPHA_ASC"
	all.Products[0], all.Products[4] = all.Products[4], all.Products[0]
	c.sell(time.Hour, "dish", 1)
	c.connect()
	c.do(sortAll, "")
	testenv.Same(t, c.shown(), "dish apron bowl cup mug")
	c.do("DELETE /v1/shop/sorts/all", "")
	c.edit(func() { testenv.Same(t, all.SortOrder, "ALPHA_ASC") })
}

func TestOnlyAPublishedRunIsPushed(t *testing.T) {
	onBoth(t, func(t *testing.T, c *connected) {
		c.sell(time.Hour, "mug", 2)
		c.connect()
		c.do(sortAll, "")
		c.OK("POST /v1/runs/"+c.Run().RunID+"/publish", "")
		c.edit(func() { c.sell(0, "dish", 50) })
		c.sync()
		testenv.Same(t, c.shown(), "mug apron bowl cup dish")
		c.OK("POST /v1/runs/resume", "")
		c.sync()
		testenv.Same(t, c.shown(), "dish mug apron bowl cup")
	})
}

func TestWhatCannotBeSortedIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, c *connected) {
		c.store.IsReadOnly = true
		c.connect()
		for _, refused := range []struct {
			request, body string
			status        int
			code, advice  string
		}{
			{"PUT /v1/shop/sorts/none", "", 422, "shop_refuses", "no such collection"},
			{sortAll, `{"pins": ["none"]}`, 400, "invalid_body", "no product"},
			{sortAll, `{"board": "none"}`, 400, "invalid_body", "default, money"},
			{sortAll, `{"lift_new": "soon"}`, 400, "invalid_body", "14d"},
			{sortAll, "", 422, "shop_refuses", "rite"},
			{"PUT /v1/shop/badges", "", 422, "shop_refuses", "rite"},
			{"DELETE /v1/shop/sorts/all", "", 404, "not_pushed", "does not sort"},
		} {
			problem := c.Call("admin", refused.request, refused.body).Refused(t, refused.status, refused.code)
			testenv.Contains(t, problem.Detail, refused.advice)
		}
	})
}

// metaOf returns all that has been written to a product.
func (c *connected) metaOf(handle string) (text string) {
	c.store.Edit(func() { text = fmt.Sprint(c.byHandle[handle].Meta) })
	return text
}

func TestBadgesAreWrittenChangedAndTakenAway(t *testing.T) {
	onBoth(t, func(t *testing.T, c *connected) {
		c.Start(month+", badge: {bought_from: 10}", `pages: {strings: {badge: "Nr. {rank} in {category}", all_categories: Alles}}`)
		for handle, buyers := range map[string]int{"mug": 25, "cup": 5, "bowl": 4, "dish": 3, "apron": 1} {
			for range buyers {
				c.sell(2*apitest.Day, handle, 1)
			}
		}
		c.connect()
		preview := testenv.Decode[types.BadgesPreview](t, c.OK("POST /v1/shop/badges/preview", ""))
		testenv.Same(t, [2]int{preview.Badges, preview.Changes}, [2]int{4, 4})
		testenv.Same(t, c.takeWrites(), 0)

		c.do("PUT /v1/shop/badges", "")
		testenv.Same(t, c.metaOf("mug"), map[string]string{
			platform.Shopify:     `map[brisk.best_seller:{"rank":1,"category":"Alles","badge":"Nr. 1 in Alles","bought":20}]`,
			platform.WooCommerce: "map[brisk_badge:Nr. 1 in Alles brisk_bought:20 brisk_rank:1]",
		}[c.platform])
		testenv.Same(t, c.takeWrites(), 4)
		c.sync()
		testenv.Same(t, c.takeWrites(), 0)

		c.OK("PUT /v1/overrides/SKU-bowl", `{"hidden": true}`)
		c.sync()
		testenv.Same(t, c.metaOf("bowl"), "map[]")
		testenv.Contains(t, c.metaOf("dish"), "Nr. 3 in")
		testenv.Same(t, c.takeWrites(), 2)

		c.edit(func() { c.store.Delete(c.byHandle["cup"].ID) })
		testenv.Same(t, c.sync().Badges.Error, "")
		testenv.Same(t, c.do("DELETE /v1/shop/badges", "").Badges, nil)
		testenv.Same(t, c.metaOf("mug")+c.metaOf("dish"), "map[]map[]")
	})
}

func TestABadgeWhoseAnswerWasLostIsStillTakenAway(t *testing.T) {
	c := newConnected(t, platform.WooCommerce)
	for _, handle := range strings.Fields("mug mug mug cup bowl") {
		c.sell(time.Hour, handle, 1)
	}
	c.connect()
	c.edit(func() {
		c.store.Intercept = func(w http.ResponseWriter, _ *http.Request, body string) bool {
			if !strings.Contains(body, "brisk_rank") {
				return false
			}
			c.byHandle["mug"].Meta = map[string]string{"brisk_rank": "1"}
			w.WriteHeader(http.StatusGatewayTimeout)
			return true
		}
	})
	testenv.Contains(t, c.do("PUT /v1/shop/badges", "").Badges.Error, "status 504")
	c.failWhen("", 0)
	c.do("DELETE /v1/shop/badges", "")
	testenv.Same(t, c.metaOf("mug"), "map[]")
}

func TestTheShopsRoutesNeedTheAdminsToken(t *testing.T) {
	c := newConnected(t, platform.WooCommerce)
	c.connect()
	for _, request := range []string{"PUT /v1/shop", "DELETE /v1/shop", "POST /v1/shop/sync", sortAll, "PUT /v1/shop/badges"} {
		c.Call("read", request, "").Refused(t, 403, "wrong_scope")
	}
	testenv.Same(t, strings.Contains(c.Call("read", "GET /v1/shop", "").Body, fakeshop.Key), false)
}

func TestADisconnectionLosesNeitherTheShopsOwnOrderNorItsDeletions(t *testing.T) {
	onBoth(t, func(t *testing.T, c *connected) {
		c.sell(time.Hour, "mug", 9)
		deleted := c.sell(time.Hour, "cup", 5)
		c.connect()
		c.do(sortAll, "")
		c.OK("DELETE /v1/shop?force=true", "")
		c.edit(func() { c.store.Delete(deleted.ID) })
		c.connect()
		c.sync()
		testenv.Same(t, c.ranks(), "mug 9")
		c.do("DELETE /v1/shop/sorts/all", "")
		testenv.Same(t, c.shown(), "apron bowl cup dish mug")
		c.Call("admin", "DELETE /v1/shop/sorts/all", "").Refused(t, 404, "not_pushed")
	})
}

func TestAHiddenProductIsNotLiftedAsNew(t *testing.T) {
	onBoth(t, func(t *testing.T, c *connected) {
		c.sell(time.Hour, "mug", 9)
		c.byHandle["dish"].Created = c.Now()
		c.connect()
		c.OK("PUT /v1/overrides/SKU-dish", `{"hidden": true}`)
		c.do(sortAll, `{"lift_new": "14d"}`)
		testenv.Same(t, c.shown(), "mug apron bowl cup dish")
	})
}
