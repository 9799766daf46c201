package events_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/api/apitest"
	"github.com/brisk/brisk/internal/testenv"
)

// inAnyOrder checks the lists, and the ranks of some ids, after shuffled and repeated webhooks with runs and a restart
// between.
func inAnyOrder(t *testing.T, products, orders string, webhooks []string, lookups, want string) {
	for seed := range uint64(8) {
		s, random := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets), rand.New(rand.NewPCG(seed, 1))
		s.OK("PUT /v1/catalog/products", products)
		deliveries := slices.Concat(webhooks, webhooks[:random.IntN(len(webhooks))], []string{"export", "run", "run", "restart"})
		random.Shuffle(len(deliveries), func(i, j int) { deliveries[i], deliveries[j] = deliveries[j], deliveries[i] })
		for _, next := range deliveries {
			switch next {
			case "export":
				s.Post("application/octet-stream", orders).Want(t)
			case "run":
				s.Run()
			case "restart":
				s.Start(apitest.PlainDay, apitest.HookSecrets)
			default:
				s.DeliverAll(next)
			}
		}
		got := s.Top()
		for id := range strings.FieldsSeq(lookups) {
			got += "; " + s.Ranked(id)
		}
		testenv.Same(t, got, want)
	}
}

const shopifyProducts = `Handle,Title,Product Category,Type,Published,Variant SKU,Status
mug,Mug,Kitchen > Mugs,Cups,TRUE,'M-RED,active
mug,,,,,M-BLUE,
tea,Tea,Food > Tea,Drinks,TRUE,,active
hat,Hat,Clothes,,TRUE,H,active
`

const shopifyExport = `Name,Email,Financial Status,Currency,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Billing Name,Shipping Street,Shipping Country,Id
#1,Ann@Example.com,paid,EUR,2026-10-10 11:00:00 +0200,3,Mug - Red,10.00,M-RED,Ann Oakenshaw,Larch Lane 1,DE,9007199254740993
#1,,,,,2,Tea - 50 g,4.00,,,,,
#2,bo@example.com,paid,EUR,2026-10-10 11:00:00 +0200,4,Mug - Blue,10.00,M-BLUE,,,DE,9007199254740992
`

func shopifyLine(id, product int, sku, name string, quantity, current int) string {
	return fmt.Sprintf(`{"id": %d, "product_id": %d, "variant_id": %d, "sku": %q, "name": %q, "quantity": %d, "current_quantity": %d, "price": "10.00"}`, id, product, 10*product, sku, name, quantity, current)
}

func shopifyOrder(id string, minute int, fields string, lines ...string) string {
	return fmt.Sprintf(`orders/updated {"id": %s, "created_at": "2026-10-10T11:00:00+02:00", "updated_at": "2026-10-10T11:%02d:00+02:00", "currency": "EUR", "email": "ann@example.com",
		"shipping_address": {"name": "Ann Oakenshaw", "address1": "Larch Lane 1", "country_code": "DE"}, "financial_status": %s, "line_items": [%s]}`, id, minute, fields, strings.Join(lines, ","))
}

func shopifyRefund(order string, line int, item string) string {
	return fmt.Sprintf(`{"id": 7, "order_id": %s, "created_at": "2026-10-10T11:05:00+02:00", "refund_line_items": [{"line_item_id": %d, "quantity": 1, "line_item": %s}]}`, order, line, item)
}

func TestShopifysWebhooksAndItsExportGiveTheSameListsInAnyOrder(t *testing.T) {
	const first, second = "9007199254740993", "9007199254740992"
	red, tea := shopifyLine(1, 11, "M-RED", "Mug - Red", 3, 3), shopifyLine(2, 22, "", "Tea - 50 g", 2, 2)
	refund := shopifyRefund(first, 1, red)
	product := func(id, minute int, fields string) string {
		return fmt.Sprintf(`products/update {"id": %d, "updated_at": "2026-10-10T11:%02d:00+02:00", %s}`, id, minute, fields)
	}
	inAnyOrder(t, shopifyProducts, shopifyExport, []string{
		shopifyOrder(first, 0, `"paid"`, red, tea, shopifyLine(3, 0, "", "Tip", 1, 1)),
		shopifyOrder(first, 5, `"partially_refunded", "refunds": [`+refund+`]`, shopifyLine(1, 11, "M-RED", "Mug - Red", 3, 2), tea),
		"refunds/create " + refund,
		// Only the export has this refund's order.
		"refunds/create " + shopifyRefund(second, 9, shopifyLine(9, 11, "M-BLUE", "Mug - Blue", 4, 3)),
		shopifyOrder("3", 0, `"paid"`, shopifyLine(4, 22, "", "Green Tea - 50 g", 9, 9)),
		shopifyOrder("3", 1, `"paid"`, shopifyLine(4, 22, "", "Green Tea - 50 g", 9, 1)),
		shopifyOrder("4", 0, `"paid"`, red), shopifyOrder("4", 0, `"paid", "cancelled_at": "2026-10-10T11:00:00+02:00"`, red),
		shopifyOrder("5", 0, `"paid"`, red), `orders/delete {"id": 5}`, shopifyOrder("6", 0, `"paid", "test": true`, red),
		shopifyOrder("7", 0, `"paid"`, shopifyLine(5, 33, "H", "Hat", 50, 50), shopifyLine(6, 44, "N", "Novelty", 1, 1)),
		`products/delete {"id": 33}`,
		product(22, 1, `"handle": "tea", "title": "Tea", "status": "draft"`),
		product(22, 2, `"handle": "green-tea", "title": "Green Tea", "status": "active", "product_type": "Drinks"`),
		product(44, 1, `"handle": "novelty", "title": "Novelty", "category": {"full_name": "Toys"}, "variants": [{"id": 440, "sku": "N"}]`),
		product(44, 2, `"title": "Old News"`),
	}, "M-BLUE 11 110 tea N", "mug 5, green-tea 3, novelty 1"+strings.Repeat("; mug[{all 1} {Kitchen 1} {Kitchen > Mugs 1}]",
		3)+"; green-tea[{all 2} {Food 1} {Food > Tea 1}]; novelty[{all 3} {Toys 1}]")
}

func TestUploadsAndWebhooksEachCorrectWhatCameBefore(t *testing.T) {
	s := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets)
	testenv.Contains(t, s.Post("text/csv", shopifyExport).Want(t), "does not say which lines a partial refund was for")
	testenv.Same(t, s.Top(), "M-BLUE 4, M-RED 3, Tea - 50 g 2")
	s.OK("PATCH /v1/catalog/products", shopifyProducts)
	testenv.Same(t, s.Top(), "mug 7, tea 2")
	testenv.Contains(t, s.OK("GET /v1/products/M-RED/explain", ""), `"variants":["M-BLUE","M-RED"]`, `"units":7`)

	// The first word of this product is of a new handle.
	s.DeliverAll(`products/update {"id": 11, "handle": "cup", "title": "Mug", "status": "active", "variants": [{"id": 110, "sku": "M-RED"}]}`,
		`products/update {"id": 22, "handle": "tea", "status": "active", "published_at": null}`,
		`products/create {"id": 55, "handle": "mug-copy", "title": "Mug", "status": "draft", "variants": [{"sku": "M-RED"}]}`)
	s.Run()
	testenv.Same(t, s.List("rankings/Kitchen")+"; "+s.List("rankings/all"), "cup 7; cup 7")
	s.OK("PATCH /v1/catalog/products", `[{"product_id": "cup", "hidden": true}, {"product_id": "tea", "hidden": false}]`)
	testenv.Same(t, s.Top(), "tea 2")
	s.OK("PUT /v1/catalog/products", shopifyProducts)
	s.Start(apitest.PlainDay, apitest.HookSecrets)
	testenv.Same(t, s.Top()+"; "+s.Ranked("22"), "mug 7, tea 2; tea[{all 2} {Food 1} {Food > Tea 1}]")
}

func TestOneProductsNewsLeavesAnothersSalesAlone(t *testing.T) {
	product := func(id, minute int, handle, title, status, sku string) string {
		return fmt.Sprintf(`products/update {"id": %d, "updated_at": "2026-10-10T11:%02d:00+02:00", "handle": %q, "title": %q, "status": %q, "variants": [{"sku": %q}]}`, id, minute, handle, title, status, sku)
	}
	for want, webhooks := range map[string][]string{
		"mug 7, tea 2": {product(55, 1, "mug-1", "Mug", "draft", "M-RED"), product(55, 2, "bowl", "Bowl", "active", "B")},
		"mug 8, tea 2": {shopifyOrder("12", 0, `"paid"`, shopifyLine(1, 99, "M-RED", "Mug Seconds", 1, 1)), `products/delete {"id": 99}`},
		"mug-2025 7, tea 2": {
			strings.Replace(product(11, 1, "mug-2025", "Mug", "active", "M-RED"), "}]", `}, {"sku": "M-BLUE"}]`, 1),
			product(66, 2, "mug", "Cup", "active", "C"),
		},
		"mug 3, tea 2": {shopifyOrder("9007199254740992", 0, `"paid", "test": true`, shopifyLine(1, 11, "M-BLUE", "Mug - Blue", 4, 4))},
	} {
		inAnyOrder(t, shopifyProducts, shopifyExport, webhooks, "", want)
	}
}

func TestAWebhookThatIsSilentOnStockLeavesWhatACatalogHasSaid(t *testing.T) {
	s := apitest.NewShop(t, "boards: {default: {window: 24h, in_stock_only: true}}", apitest.HookSecrets)
	s.OK("PUT /v1/catalog/products", shopifyProducts)
	s.Post("text/csv", shopifyExport).Want(t)
	mug := func(minute, stock int) string {
		return fmt.Sprintf(`products/update {"id": 11, "updated_at": "2026-10-10T11:%02d:00Z", "handle": "mug", "title": "Mug %[1]d", "variants": [{"inventory_quantity": %d}]}`, minute, stock)
	}
	s.DeliverAll(mug(1, 3))
	s.OK("PATCH /v1/catalog/products", `[{"product_id": "mug", "in_stock": false}]`)
	s.DeliverAll(mug(2, 0))
	testenv.Same(t, s.Top(), "tea 2")
	s.DeliverAll(mug(3, 5))
	testenv.Same(t, s.Top(), "mug 7, tea 2")
}

func TestBuyersAreStoredOnlyAsHashesAndCanStillBeFlagged(t *testing.T) {
	s := apitest.NewShop(t, "boards: {default: {window: 24h, buyer_cap: 4}}", apitest.HookSecrets)
	s.Post("text/csv", shopifyExport).Want(t)
	s.DeliverAll(shopifyOrder("3", 0, `"paid"`, shopifyLine(1, 11, "M-RED", "Mug - Red", 3, 3)),
		wooOrder(8, "processing", 0, "", wooLine(1, 10, 1)))
	s.Post("text/csv", "Sale Date,Item Name,Buyer,Quantity,Transaction ID,Listing ID,Order ID\n10/10/26,Card,Oakenshaw,1,5,77,6\n").Want(t)
	testenv.Same(t, s.Top(), "M-BLUE 4, M-RED 4, Tea - 50 g 2, 10 1, 77 1")
	s.SendRows("flag,,,,ann@example.com,," + s.In(0) + "\n")
	testenv.Same(t, s.Top(), "M-BLUE 4, 77 1")
	testenv.Must(t, filepath.WalkDir(s.Data(""), func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		for _, private := range []string{"example.com", "Oakenshaw", "Larch"} {
			if strings.Contains(string(content)+s.Logs.String(), private) {
				t.Errorf("%s or the log has %q", path, private)
			}
		}
		return err
	}))
}

func TestShopifysOwnSamples(t *testing.T) {
	folder := filepath.Join(testenv.PublicData(t), "data", "shopify-json")
	sample := func(name string) string {
		text, err := os.ReadFile(filepath.Join(folder, name+".json"))
		testenv.Must(t, err)
		return string(text)
	}
	webhook := func(name string) string {
		return strings.Replace(name, ".", "/", 1) + " " + string(testenv.Decode[struct{ Body json.RawMessage }](t, sample(name)).Body)
	}
	s := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets, "clock: events")
	for _, name := range strings.Fields("create updated paid fulfilled cancelled") {
		testenv.Contains(t, s.Deliver(webhook("orders."+name)).Want(t), "test order")
	}
	testenv.Contains(t, s.Deliver(webhook("orders.edited")).Want(t), "ignored")
	s.Post("application/json", sample("order")).Want(t)
	testenv.Contains(t, s.Post("application/json", sample("orders")).Refused(t, 422, "invalid_events").Detail, "it has no line_items")
	testenv.Same(t, s.Top(), "IPOD2008BLACK 1, IPOD2008GREEN 1, IPOD2008RED 1")
	s.Post("application/json", strings.Replace(sample("refund"), "2016-06-20", "2008-01-10", 1)).Want(t)
	testenv.Same(t, s.Top(), "IPOD2008RED 1")

	live := strings.NewReplacer(`"test": true`, `"test": false`, `"voided"`, `"paid"`, `"cancelled_at"`,
		`"was"`).Replace(webhook("orders.create"))
	for _, last := range []string{"refunds.create", "orders.delete"} {
		s = apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets, "clock: events")
		s.DeliverAll(live)
		testenv.Same(t, s.Top(), "IPOD2008PINK 2")
		s.DeliverAll(webhook(last))
		testenv.Same(t, s.Top(), "")
	}
}

func wooLine(id, product, quantity int) string {
	return fmt.Sprintf(`{"id": %d, "product_id": %d, "variation_id": 11, "name": "Hoodie - S", "quantity": %d, "total": "%d.00", "price": 1.5, "sku": null, "parent_name": null}`, id, product, quantity, quantity)
}

func wooOrder(id int, status string, second int, refunds string, lines ...string) string {
	return fmt.Sprintf(`order.updated {"id": %d, "status": %q, "currency": "EUR", "date_created": "2026-10-11T01:00:00", "date_created_gmt": "2026-10-10T11:00:00", "date_modified_gmt": "2026-10-10T11:00:%02d",
		"customer_id": 0, "billing": {"email": "ann@example.com", "last_name": "Oakenshaw", "country": "DE"}, "line_items": [%s], "refunds": [%s]}`, id, status, second, strings.Join(lines, ","), refunds)
}

func TestWooCommercesWebhooksAndItsFilesGiveTheSameListsInAnyOrder(t *testing.T) {
	const products = "\ufeffID,Type,SKU,Name,Published,In stock?,Parent,Categories\n10,variable,HOOD,Hoodie,1,1,,\"Men > Tops, " +
		"Sale\"\n11,variation,HOOD-S,Hoodie - S,1,1,HOOD,\n" +
		"20,simple,,Cap,1,1,,Women > Tops\n30,simple,,Gone,1,1,,Men > Caps &amp; Hats\n"
	first := wooOrder(1, "pending", 0, "", wooLine(1, 10, 9))
	inAnyOrder(t, products, "["+strings.TrimPrefix(first, "order.updated ")+"]", []string{
		first, wooOrder(1, "failed", 1, "", wooLine(1, 10, 9)), wooOrder(1, "processing", 1, "", wooLine(1, 10, 3)),
		wooOrder(2, "processing", 0, "", wooLine(2, 10, 1)), wooOrder(2, "cancelled", 0, "", wooLine(2, 10, 1)),
		wooOrder(3, "completed", 0, "", wooLine(3, 20, 2), wooLine(4, 30, 7)), wooOrder(4, "completed", 0, "", wooLine(5, 20, 5)),
		`order.deleted {"id": 4}`,
		wooOrder(5, "checkout-draft", 0, "", wooLine(6, 20, 5)), `product.deleted {"id": 30}`, `product.deleted {"id": 11}`,
		`product.updated {"id": 10, "name": "Hoodie", "status": "publish", "date_modified_gmt": "2026-10-10T11:00:00", "categories": [{"name": "Tops"}]}`,
		`product.updated {"id": 20, "slug": "cap", "status": "publish", "date_modified_gmt": "2026-10-10T11:00:01", "categories": [{"name": "Caps &amp; Hats"}]}`,
		`product.updated {"id": 20, "status": "draft", "date_modified_gmt": "2026-10-10T11:00:00"}`,
		`product.created {"id": 12, "type": "variation", "parent_id": 10, "sku": "HOOD-M"}`,
	}, "HOOD-S HOOD-M cap", "10 3, 20 2"+strings.Repeat("; 10[{all 1} {Men 1} {Men > Tops 1}]",
		2)+"; 20[{all 2} {Men 2} {Men > Caps & Hats 1}]")
}

func TestWooCommerceIsAskedForARefundsLinesUntilItAnswers(t *testing.T) {
	var calls atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if key, secret, _ := r.BasicAuth(); calls.Add(1) == 1 || key+secret+r.URL.Path != "ckcs/wp-json/wc/v3/orders/1/refunds" {
			http.Error(w, "down", http.StatusBadGateway)
			return
		}
		fmt.Fprintf(w, `[{"id": 8, "date_created_gmt": "2026-10-10T11:30:00", "line_items": [%s]}, {"id": 9, "amount": "1.00", "line_items": []}]`, wooLine(5, 10, -1))
	}))
	defer site.Close()
	refunded := wooOrder(1, "completed", 0, `{"id": 8, "total": "-1.00"}`, wooLine(1, 10, 3))
	s := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets)
	testenv.Contains(t, s.Deliver(refunded).Want(t), "counted whole; run brisk connect")
	withKeys := "woocommerce: {secret: old, consumer_key: ck, consumer_secret: cs, url: '" + site.URL + "/'}"
	s.Start(apitest.PlainDay, withKeys)
	s.DeliverAll(refunded)
	testenv.Must(t, s.Hooks.Flush(t.Context()))
	testenv.Same(t, s.Top(), "10 3")
	s.Start(apitest.PlainDay, withKeys)
	s.Advance(time.Minute)
	testenv.Must(t, s.Hooks.Flush(t.Context()))
	testenv.Same(t, s.Top(), "10 2")
	s.DeliverAll(refunded)
	testenv.Must(t, s.Hooks.Flush(t.Context()))
	testenv.Same(t, s.Top(), "10 2")

	s.DeliverAll(`order.deleted {"id": 1}`)
	testenv.Same(t, s.Top(), "")
	s.DeliverAll(strings.Replace(refunded, "order.updated", "order.restored", 1), `product.deleted {"id": 10}`,
		`product.restored {"id": 10, "status": "publish"}`)
	testenv.Same(t, s.Top(), "10 2")
}

func TestAHookIsOffWithoutItsSecretAndTakesNothingUnsigned(t *testing.T) {
	order := shopifyOrder("1", 0, `"paid"`, shopifyLine(1, 11, "M", "Mug", 3, 3))
	off := apitest.NewShop(t, apitest.PlainDay)
	off.Deliver(order).Refused(t, 404, "hook_off")
	off.Call("", "POST /v1/hooks/woocommerce", "webhook_id=1").Refused(t, 404, "hook_off")

	s := apitest.NewShop(t, apitest.PlainDay, apitest.HookSecrets)
	_, body, _ := strings.Cut(order, " ")
	for _, signature := range []string{"", "!", apitest.Sign(body, "other"), apitest.Sign(body, ""), apitest.Sign(body+" ", "old")} {
		s.Call("admin", "POST /v1/hooks/shopify", body, "X-Shopify-Topic", "orders/create", "X-Shopify-Hmac-SHA256", signature).Refused(t, 401,
			"invalid_signature")
		s.Call("", "POST /v1/hooks/woocommerce", body, "X-WC-Webhook-Topic", "order.created", "X-WC-Webhook-Signature", signature).Refused(t,
			401, "invalid_signature")
	}
	s.Call("", "POST /v1/hooks/woocommerce", "webhook_id=12", "Content-Type", "application/x-www-form-urlencoded").Want(t)
	for webhook, words := range map[string]string{
		"orders/delete " + body: "not a deletion", "orders/create <order/>": "set the format to JSON",
		`order.created {"order": {"id": 1}}`:          "version 3",
		strings.Replace(order, `"10.00"`, `"ten"`, 1): "/line_items/0/price",
		strings.ReplaceAll(order, "2026-", "2027-"):   "ahead of the server's clock",
	} {
		testenv.Contains(t, s.Deliver(webhook).Refused(t, 422, "invalid_webhook").Detail, words)
	}
	s.Deliver("orders/create "+strings.Repeat(" ", 8<<20+1)).Refused(t, 413, "too_large")
	testenv.Same(t, s.Top(), "")
}
