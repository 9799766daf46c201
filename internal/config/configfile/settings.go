package configfile

import (
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/outbox"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/web"
)

// setting is one line of the config file.
type setting struct {
	name string
	// preset is the default. example stands in the file of brisk init where there is none.
	preset, example string
	about           string
	set             setter
}

type setter func(*loader, *yaml.Node) error

// variable returns the name of the environment variable that overrides a setting.
func (s *setting) variable() string {
	if scope, isToken := strings.CutPrefix(s.name, "tokens."); isToken {
		return "BRISK_" + strings.ToUpper(scope) + "_TOKEN"
	}
	return "BRISK_" + strings.ToUpper(strings.ReplaceAll(s.name, ".", "_"))
}

// settings are in the order of the file, with those of one section together.
var settings = slices.Concat(ownSettings, mailSettings, drandSettings, clusterSettings)

var ownSettings = []setting{
	{
		"data", "brisk-data", "",
		"The folder that holds all data. The default is in the folder that Brisk is started from.",
		path(func(s *loader) *string { return &s.Data }),
	},
	{
		"listen", "127.0.0.1:8080", "",
		"The address to serve on. :8080 serves other machines too. With domain, the default is :443.", setListen,
	},
	{
		"admin_listen", "", "127.0.0.1:8081",
		"Moves the console, the metrics and all that needs a token to this address, and adds pprof there.",
		into(address, func(s *loader) *string { return &s.AdminListen }),
	},
	{
		"domain", "", "brisk.shop.example",
		"This machine's public name, or a list. Brisk gets and renews a certificate for it, and serves HTTPS.", setDomains,
	},
	{
		"local_listen", "127.0.0.1:8080", "", "With domain, where commands on this machine reach the server, without HTTPS.",
		into(loopbackAddress, func(s *loader) *string { return &s.LocalListen }),
	},
	{
		"clock", "wall", "", "wall, or events to rank at the newest event's time, for history and replays.",
		into(oneOf("wall", "events"), func(s *loader) *string { return &s.Clock }),
	},
	{
		"timezone", "UTC", "", "The shop's time zone, such as Europe/Berlin, which the days of a report go by.",
		into(timeZone, func(s *loader) **time.Location { return &s.API.Zone }),
	},
	{"public_url", "", "https://brisk.shop.example", "Where others reach this server: " +
		"a connected shop with its webhooks, and shoppers who come from a mail or back from Stripe. " +
		"With domain, the default is its first name.", setPublicURL},
	{
		"max_connections", "150000", "",
		"Past this, or nine tenths of the limit on open files, those that have been quiet longest are closed.",
		into(positive, func(s *loader) *int { return &s.API.MaxConnections }),
	},
	{
		"trusted_proxies", "", "[10.0.0.0/8, 127.0.0.1]",
		"The addresses of proxies in front, whose X-Forwarded-For is believed.", setProxies,
	},

	{
		"ranking.every", "10s", "", "How often a run is made, if anything has changed. 0s makes them only on demand.",
		into(spanOrOff, func(s *loader) *time.Duration { return &s.Ranking.Every }),
	},
	{"ranking.boards", "", "", "Each board is one set of rules.", func(s *loader, value *yaml.Node) error {
		s.boards = value
		return nil
	}},
	{
		"ranking.rates", "", "{USD: 1, EUR: 1.08}", "What each currency is worth, for boards of revenue.",
		func(s *loader, value *yaml.Node) error { s.rates = value; return nil },
	},
	{
		"ranking.regions", "all", "", "The regions with lists of their own: all, or a list such as [DE, FR], or [].",
		setRegions,
	},
	{
		"ranking.lists", "[collections]", "",
		"What has lists beside the categories: any of collections, brands and tags. Their names become public.", setFacets,
	},
	{
		"ranking.public_counts", "false", "", "Show units and scores to callers without a token.",
		into(board.ParseSwitch, func(s *loader) *bool { return &s.API.PublicCounts }),
	},
	{
		"ranking.compare", "1h", "", "A change of rank is measured against a run at least this much older.",
		into(spanOrOff, func(s *loader) *time.Duration { return &s.Ranking.Compare }),
	},
	{
		"ranking.lag_deadline", "5m", "", "How long a run waits for counting before it goes ahead as partial.",
		into(span, func(s *loader) *time.Duration { return &s.Ranking.LagDeadline }),
	},
	{"ranking.stale_after", "90m", "", "A live run older than this alerts.", into(span, func(s *loader) *time.Duration {
		return &s.Ranking.StaleAfter
	})},
	{
		"ranking.checkpoint_every", "5m", "", "How often counted events are saved. A restart counts the rest again.",
		into(span, func(s *loader) *time.Duration { return &s.Ranking.CheckpointEvery }),
	},
	{
		"ranking.max_backlog", "1GB", "", "Events are refused while more than this waits to be counted.",
		into(size, func(s *loader) *int64 { return &s.Ranking.MaxBacklogBytes }),
	},
	{"ranking.badge.max_rank", "100", "", "The lowest rank that gets a badge.", into(positive, func(s *loader) *int {
		return &s.API.Badge.MaxRank
	})},
	{
		"ranking.badge.min_products", "3", "", "A category gives badges once it has this many ranked products.",
		into(positive, func(s *loader) *int { return &s.API.Badge.MinProducts }),
	},
	{
		"ranking.badge.min_buyers", "3", "",
		"A product gets a badge once this many people have bought it in the list's window.",
		into(board.ParseMinBuyers, func(s *loader) *int { return &s.badgeMinBuyers }),
	},
	{
		"ranking.badge.bought_from", "off", "",
		"From this many buyers, such as 50, a badge also says \"50+ bought in the past month\". It needs a board of 30d.",
		into(boughtFrom, func(s *loader) *int { return &s.API.Badge.MinBought }),
	},
	{
		"ranking.gate.max_shift", "0.5", "", "A run is held if more than this share of a top 20 has left it. 1 is off.",
		into(share, func(s *loader) *float64 { return &s.Ranking.Gate.MaxShift }),
	},
	{
		"ranking.gate.min_units", "1000", "", "A top 20 with fewer units may shift freely.",
		into(board.ParseUnits, func(s *loader) *unitCount { return &s.Ranking.Gate.MinUnits }),
	},
	{
		"ranking.gate.hold_for", "30m", "", "A shift that lasts this long is published.",
		into(spanOrOff, func(s *loader) *time.Duration { return &s.Ranking.HoldFor }),
	},
	{
		"ranking.runs.max_bytes", "8GB", "", "The runs that are kept to roll back to, over two weeks, stay within this.",
		into(size, func(s *loader) *int64 { return &s.Ranking.RunsMaxBytes }),
	},
	{
		"ranking.archive.every", "1h", "",
		"How often events move from the log to Parquet files, and sales_hourly is brought up to date.",
		into(span, func(s *loader) *time.Duration { return &s.Ranking.ArchiveEvery }),
	},
	{
		"ranking.archive.keep", "400d", "", "How long those files are kept after their events were accepted.",
		into(span, func(s *loader) *time.Duration { return &s.Ranking.ArchiveKeep }),
	},
	{
		"ranking.audit.at", "03:30", "",
		"When, in UTC, the live run is counted again from the archive each night, or off.",
		into(timeOfDay, func(s *loader) *time.Duration { return &s.Ranking.AuditAt }),
	},
	{
		"ranking.audit.max_drift", "0", "", "That alerts if more than this share of its entries differ.",
		into(share, func(s *loader) *float64 { return &s.Ranking.MaxDrift }),
	},

	{
		"trending.streams", "", "{search: {window: 1h, epsilon: 0.0001}}",
		"Streams of keys to find the most frequent of. Each may also set bucket, delta and public.", setStreams,
	},

	{
		"catalog.products", "", "products.csv", "A file or URL to refresh the products from.",
		location(func(s *loader) *string { return &s.Catalog.Products }),
	},
	{
		"catalog.categories", "", "categories.csv", "A file or URL to refresh the categories from.",
		location(func(s *loader) *string { return &s.Catalog.Categories }),
	},
	{"catalog.every", "1h", "", "How often to look for a change in them.", into(span, func(s *loader) *time.Duration {
		return &s.Catalog.Every
	})},
	{"catalog.token", "", "a-secret", "A bearer token for those URLs.", into(token, func(s *loader) *string {
		return &s.Catalog.Token
	})},
	{
		"catalog.map", "", "{product_id: Article}", "Columns of the products that their headers do not tell.",
		setCatalogMap,
	},
	{
		"catalog.categories_map", "", "{category_id: Code}", "Columns of the categories that their headers do not tell.",
		setCategoriesMap,
	},
	{
		"catalog.encoding", "", "windows-1252", "The encoding of both files, if it is not UTF-8 and nothing declares it.",
		into(encodingName, func(s *loader) *string { return &s.Catalog.Encoding }),
	},
	{
		"catalog.date_order", "", "dmy", "How to read a release date such as 01/02/26: dmy, mdy or ymd.",
		into(oneOf("dmy", "mdy", "ymd"), func(s *loader) *string { return &s.Catalog.DateOrder }),
	},

	{
		"shopify.secret", "", "a-secret",
		"The key that Shopify signs webhooks with, or a list. Without it that hook is off.",
		secrets(nil, func(s *loader) *[]string { return &s.Hooks.ShopifySecrets }),
	},
	{
		"shopify.addresses", "", "[my-shop.myshopify.com]",
		"All the addresses of the one shop whose webhooks are taken. Without it, the first that has come.",
		addresses(func(s *loader) *[]string { return &s.Hooks.ShopifyAddresses }),
	},
	{"woocommerce.secret", "", "a-secret", "The same for WooCommerce.", secrets(nil, func(s *loader) *[]string {
		return &s.Hooks.WooSecrets
	})},
	{"woocommerce.addresses", "", "[shop.example, old-shop.example]", "All the addresses of the one shop whose " +
		"webhooks and files are taken. Without it, the first that has come.",
		addresses(func(s *loader) *[]string { return &s.Hooks.WooAddresses })},
	{
		"woocommerce.url", "", "https://shop.example", "The shop, to ask which lines a refund was for.",
		into(webAddress, func(s *loader) *string { return &s.Hooks.WooAPI.URL }),
	},
	{
		"woocommerce.consumer_key", "", "ck_a-key", "A key of its REST API that may read.",
		into(token, func(s *loader) *string { return &s.Hooks.WooAPI.Key }),
	},
	{"woocommerce.consumer_secret", "", "cs_a-secret", "That key's secret.", into(token, func(s *loader) *string {
		return &s.Hooks.WooAPI.Secret
	})},
	{
		"sync.every", "5m", "", "How often a connected shop is asked what has changed. 0s asks only on demand.",
		into(spanOrOff, func(s *loader) *time.Duration { return &s.Sync.Every }),
	},
	{
		"sync.full_every", "1h", "",
		"How often such a sync also looks for what was deleted, and then writes the shop's order and badges.",
		into(span, func(s *loader) *time.Duration { return &s.Sync.FullEvery }),
	},
	{"stripe.secret_key", "", "rk_a-secret", "For sales with payment: stripe.", into(stripeKey, func(s *loader) *string {
		return &s.Sales.Stripe.SecretKey
	})},
	{
		"stripe.webhook_secret", "", "whsec_a-secret", "Signs Stripe's webhooks, or a list. Without it that hook is off.",
		secrets(nil, func(s *loader) *[]string { return &s.Sales.Stripe.WebhookSecrets }),
	},
	{
		"stripe.rate", "20", "", "Requests a second to each of Stripe's endpoints, whose own limit is 25.",
		into(positive, func(s *loader) *int { return &s.Sales.Stripe.Rate }),
	},
	{"stripe.url", "https://api.stripe.com", "", "Where Stripe's API is.", into(webAddress, func(s *loader) *string {
		return &s.Sales.Stripe.URL
	})},

	{
		"shop.secret", "", "a-secret",
		"Checks shopper tokens and signs checkout tokens. In a list the first signs, and all check.",
		secrets(nil, func(s *loader) *[]string { return &s.Sales.ShopSecrets }),
	},
	{
		"shop.jwks_url", "", "https://shop.example/jwks.json",
		"Where the shop's public keys are, to check shopper tokens with.",
		into(webAddress, func(s *loader) *string { return &s.Sales.JWKSURL }),
	},
	{
		"shop.issuer", "", "https://login.shop.example/", "The iss that shopper tokens must have. Without it, any.",
		into(plainText, func(s *loader) *string { return &s.Sales.Issuer }),
	},
	{"shop.audience", "brisk", "", "The aud that shopper tokens must have.", into(plainText, func(s *loader) *string {
		return &s.Sales.Audience
	})},
	{"sales.keys", "", "[a-new-secret, the-old-one]", "Sign passes and invitations: the first signs, and all check. " +
		"Without them, one is made and kept in the data folder.",
		secrets(nil, func(s *loader) *[]string { return &s.Sales.Keys })},
	{
		"sales.keep", "30d", "", "How long after a sale is over its personal data is deleted.",
		into(span, func(s *loader) *time.Duration { return &s.Sales.Keep }),
	},
	{
		"sales.challenge_tries", "4000", "",
		"The average work of an ALTCHA challenge. A harder one takes 8 times as much.",
		into(tries, func(s *loader) *int { return &s.Sales.ChallengeTries }),
	},
	{
		"sales.max_streams", "100000", "",
		"Status streams past this, or past eight ninths of the connections that there may be, are refused.",
		into(positive, func(s *loader) *int { return &s.API.MaxStreams }),
	},
	{
		"sales.heartbeat", "15s", "", "A quiet stream gets the status again this often.",
		into(span, func(s *loader) *time.Duration { return &s.API.Heartbeat }),
	},
	{
		"turnstile.site_key", "", "0x4AAAAAAA", "For sales with challenge: turnstile.",
		into(token, func(s *loader) *string { return &s.Sales.Turnstile.SiteKey }),
	},
	{"turnstile.secret", "", "a-secret", "Its secret key.", into(token, func(s *loader) *string {
		return &s.Sales.Turnstile.Secret
	})},
	{
		"turnstile.url", "https://challenges.cloudflare.com/turnstile/v0/siteverify", "", "Where its tokens are checked.",
		into(webAddress, func(s *loader) *string { return &s.Sales.Turnstile.URL }),
	},
	{
		"webhooks.url", "", "https://shop.example/hooks/brisk", "Where to post news of holds, orders and runs.",
		into(webAddress, func(s *loader) *string { return &s.Webhooks.URL }),
	},
	{
		"webhooks.secret", "", "whsec_YS1zZWNyZXQ=", "Signs them, in base64. Each of a list signs.",
		secrets(outbox.CheckSecret, func(s *loader) *[]string { return &s.Webhooks.Secrets }),
	},
	{
		"webhooks.events", "all", "", "Which to post: all, or a list such as [order.confirmed, payment.refund_required].",
		setWebhookTypes,
	},

	{
		"pages.name", "", "Example Shop", "The shop's name, on the waiting room and the best sellers.",
		into(plainText, func(s *loader) *string { return &s.API.Pages.Name }),
	},
	{
		"pages.logo", "", "logo.svg", "An image to show in its place: SVG, PNG, JPEG or WebP.",
		upload(web.IsImage, func(s *loader) *config.Upload { return &s.API.Pages.Logo }),
	},
	{
		"pages.accent", "", `"#0f766e"`, "The shop's colour. It is made darker or lighter as far as reading needs.",
		into(web.ParseColour, func(s *loader) *string { return &s.API.Pages.Accent }),
	},
	{"pages.dark_accent", "", `"#5eead4"`, "Another for dark screens.", into(web.ParseColour, func(s *loader) *string {
		return &s.API.Pages.DarkAccent
	})},
	{"pages.css", "", "shop.css", "A style sheet that comes after Brisk's.", upload(func(extension string) bool {
		return extension == ".css"
	}, func(s *loader) *config.Upload { return &s.API.Pages.CSS })},
	{
		"pages.language", "en", "", "The language of the strings, numbers and times. " +
			"Brisk has model-translated strings for de, es and fr.",
		into(languageTag, func(s *loader) *string { return &s.API.Pages.Language }),
	},
	{"pages.strings", "", "{sold_out_title: Ausverkauft}", "Strings to replace.", setStrings},
	{
		"pages.shop_url", "", "https://shop.example", "The shop that products' addresses such as /products/mug belong to.",
		into(webAddress, func(s *loader) *string { return &s.API.Pages.ShopURL }),
	},
	{
		"pages.images", "false", "", "Show the catalog's images, which browsers then load from your hosts.",
		into(board.ParseSwitch, func(s *loader) *bool { return &s.API.Pages.ShowsImages }),
	},

	{
		"tokens.admin", "", "a-secret", "May do everything. Without one, one is made and kept in the data folder. " +
			"Write {name: ann, token: a-secret} to have its actions recorded under a name.",
		tokens(config.ScopeAdmin),
	},
	{
		"tokens.ingest", "", "[a-secret, its-successor]",
		"May send events and catalogs. Each scope takes one token, or a list.", tokens(config.ScopeIngest),
	},
	{
		"tokens.read", "", "a-secret", "May see units, scores, runs, exports, metrics, and sales' holds and audits.",
		tokens(config.ScopeRead),
	},
	{"tokens.checkout", "", "a-secret", "May fetch, confirm, release and refund holds.", tokens(config.ScopeCheckout)},

	{
		"cache.max_age", "10s", "", "How long a CDN or a browser may keep a list.",
		into(spanOrOff, func(s *loader) *time.Duration { return &s.API.MaxAge }),
	},
	{
		"cache.stale_while_revalidate", "1m", "", "How much longer, while it fetches a new one.",
		into(spanOrOff, func(s *loader) *time.Duration { return &s.API.StaleWhileRevalidate }),
	},
	{
		"cache.stale_if_error", "24h", "", "How much longer, while Brisk is down.",
		into(spanOrOff, func(s *loader) *time.Duration { return &s.API.StaleIfError }),
	},
	{
		"cors.origins", `["*"]`, "",
		"The sites whose pages may read lists and enter sales, such as [https://shop.example], or [].", setOrigins,
	},

	{"tls.cert", "", "cert.pem", "A certificate chain to serve HTTPS with.", path(func(s *loader) *string {
		return &s.TLSCert
	})},
	{"tls.key", "", "key.pem", "Its private key.", path(func(s *loader) *string { return &s.TLSKey })},
	{
		"acme.url", "https://acme-v02.api.letsencrypt.org/directory", "",
		"The authority that domain gets certificates from. Setting domain accepts its terms.",
		into(directoryURL, func(s *loader) *string { return &s.ACME.URL }),
	},
	{
		"acme.ca", "", "ca.pem", "The certificates to trust that URL by, if it is a private authority's.",
		path(func(s *loader) *string { return &s.ACME.CA }),
	},
	{
		"acme.email", "", "owner@shop.example", "An address for the authority to write to.",
		into(contactAddress, func(s *loader) *string { return &s.ACME.Email }),
	},
	{
		"acme.listen", ":80", "", "With domain, where to answer the authority and to redirect browsers to HTTPS, or off.",
		into(addressOrOff, func(s *loader) *string { return &s.ACME.Listen }),
	},
	{
		"timeouts.stall", "30s", "", "A client that sends or reads nothing for this long is dropped.",
		into(span, func(s *loader) *time.Duration { return &s.API.StallTimeout }),
	},
	{
		"timeouts.shutdown", "20s", "", "How long stopping waits for requests, and then for a last checkpoint.",
		into(span, func(s *loader) *time.Duration { return &s.ShutdownTimeout }),
	},
	{
		"log.format", "auto", "", "text, json, or auto for text on a terminal and json elsewhere.",
		into(oneOf("auto", "text", "json"), func(s *loader) *string { return &s.LogFormat }),
	},
	{"log.level", "info", "", "debug, info, warn or error.", into(level, func(s *loader) *logLevel {
		return &s.LogLevel
	})},
}
