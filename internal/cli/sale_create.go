package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	salerefusal "github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/config/configfile"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/sale/live"
	"github.com/brisk/brisk/internal/sale/rule"
)

// saleFlags each set the rule of their name.
var saleFlags = [][2]string{
	{"name", "the `NAME` that shoppers see"},
	{"opens-at", "the `TIME` of opening: now, +10m, or one with a zone, such as 2027-01-15T12:00:00Z"},
	{"registration-opens-at", "the `TIME` from which passes are given (default: 10 minutes before opening)"},
	{"closes-at", "the `TIME` of closing (default: never)"},
	{"currency", "the prices' `CODE` (default: USD)"},
	{"order", "`lottery|fifo` (default: lottery)"},
	{"rate", "give at most `N` holds a second (default: 200)"},
	{"hold", "the `SPAN` that a shopper has to pay (default: 5m)"},
	{"claim", "the `SPAN` within which a hold must be fetched, or 0s (default: 60s)"},
	{"mail-claim", "that `SPAN` for a shopper who is told by mail, from when it is sent (default: 30m)"},
	{"per-buyer", "sell at most `N` units to an account (default: 1)"},
	{"all-or-nothing", "`true|false`: give a shopper their whole quantity or none (default: false)"},
	{"waiting-list", "`true|false`: let shoppers join the line of a sold-out item (default: false)"},
	{"beacon", "`drand`, to draw by its public randomness"},
	{"sign-in", "`email`, to let anybody sign in by a mailed link"},
	{"min-account-age", "the `SPAN` that an account must have existed (default: 30d)"},
	{"invited", "admit only these account `IDS`, with commas between"},
	{"exclude-winners-of", "refuse the buyers of these `SALES`, with commas between"},
	{"challenge", "`altcha|turnstile|none` (default: altcha)"},
	{"bot-threshold", "suspect a behaviour score above this `SHARE` (default: 0.7)"},
	{"ip-limit", "`N` accounts an address and minute, or 0 for any (default: 3)"},
	{"ip-action", "past that, `challenge|refuse` (default: challenge)"},
	{"login-url", "the `URL` where shoppers sign in"},
	{"checkout-url", "the `URL` where they pay"},
	{"payment", "`stripe|shopify|woocommerce`: where winners pay, in place of a checkout URL"},
	{"shipping-countries", "have Stripe ask for an address in these `COUNTRIES`, such as US,CA"},
	{"tax", "`true|false`: have Stripe Tax work out the tax (default: false)"},
	{
		"tax-behavior",
		"`inclusive|exclusive`: whether the prices contain that tax (default: as the Stripe account has it)",
	},
	{"success-url", "the `URL` that buyers go to from Stripe (default: the waiting room)"},
	{"room-url", "the waiting room's `URL`, if it is not on this server"},
	{"feed-rankings", "`true|false`: count purchases in the lists (default: true, unless the shop makes an order)"},
}

func newSaleCreateCommand() *cobra.Command {
	var items, products []string
	var replaces bool
	command := &cobra.Command{
		Use:   "create [ID] [FILE] [flags]",
		Short: "Create a sale",
		Long: "Takes the rules from a YAML or JSON file, from flags, or from both, and then the flags win.\n" +
			"Without ID it is the file's id, or else the file's name. Other rules for a sale that exists need --replace.",
		Example: "  brisk sale create sneaker-001.yaml\n  brisk sale create sneaker-001 --item us-9:600:180.00 --item " +
			"us-10:400:180.00 --opens-at +15m\n  brisk sale create sneaker-001 --product air-example --opens-at +15m",
		Args: cobra.RangeArgs(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			id, rules, err := saleOfArgs(args)
			if err != nil {
				return badInput(err)
			}
			if err := addRuleFlags(rules, command.Flags(), items); err != nil {
				return err
			}
			if err := addProducts(command, rules, products); err != nil {
				return err
			}
			return putRules(command, id, rules, replaces)
		},
	}
	command.Flags().StringArrayVar(&items, "item", nil, "an item as `SKU:STOCK[:PRICE]`; repeat it for each size")
	command.Flags().StringArrayVar(&products, "product", nil,
		"take the items, prices and stock from the connected shop's `PRODUCT`, given by its link, handle, id or name")
	command.Flags().BoolVar(&replaces, "replace", false,
		"if the sale exists, replace its rules whole; those that are left out go back to their defaults")
	defineSaleFlags(command.Flags())
	return command
}

func newSaleSetCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "set ID flags",
		Short:   "Change some of a sale's rules, and keep the rest",
		Example: "  brisk sale set sneaker-001 --rate 50",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			server, err := Connect(command.Flags(), config.ScopeAdmin)
			if err != nil {
				return err
			}
			var rules map[string]any
			call := client.JSON(http.MethodGet, salePath(args[0], "/rules"), nil)
			if err := server.Do(command.Context(), call, &rules); err != nil {
				return remoteError(err)
			}
			if err := addRuleFlags(rules, command.Flags(), nil); err != nil {
				return err
			}
			return putRules(command, args[0], rules, true)
		},
	}
	defineSaleFlags(command.Flags())
	return command
}

// defineSaleFlags lets each be repeated, so that a second --invited adds to the first.
func defineSaleFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	for _, flag := range saleFlags {
		flags.StringArray(flag[0], nil, flag[1])
	}
}

func putRules(command *cobra.Command, id string, fields map[string]any, replaces bool) error {
	// The server would say the same, but may not be there.
	text, _ := json.Marshal(fields) // it has only text, numbers and lists
	rules, err := rule.Parse(text)
	if err != nil {
		return badInput(err)
	}
	call := client.JSON(http.MethodPut, salePath(id, ""), fields)
	if replaces {
		call.Query = url.Values{"replace": {"true"}}
	}
	server, err := Connect(command.Flags(), config.ScopeAdmin)
	if err != nil {
		return err
	}
	var status live.Status
	err = server.Do(command.Context(), call, &status)
	if problem, is := errors.AsType[*types.Problem](err); is && problem.Code == string(salerefusal.SaleExists) {
		detail := strings.Replace(problem.Detail, "replace=true", "--replace", 1)
		return badInput(fmt.Errorf("%s. To change only some, use brisk sale set", detail))
	}
	if err != nil {
		return remoteError(err)
	}
	write := func(out io.Writer, status *live.Status) { writeCreated(out, status, rules) }
	return badInput(show(command, &status, write))
}

func saleOfArgs(args []string) (id string, rules map[string]any, err error) {
	path := args[len(args)-1]
	if len(args) == 1 && !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) &&
		!strings.ContainsAny(path, `/\`) {
		return path, map[string]any{}, nil
	}
	rules, err = configfile.LoadSale(path)
	if err != nil {
		return "", nil, err
	}
	id = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if own, isText := rules["id"].(string); isText {
		id = own
		delete(rules, "id")
	}
	if len(args) == 2 {
		id = args[0]
	}
	return id, rules, nil
}

func addRuleFlags(rules map[string]any, flags *pflag.FlagSet, items []string) (err error) {
	for _, flag := range saleFlags {
		name := strings.ReplaceAll(flag[0], "-", "_")
		texts := flags.Lookup(flag[0]).Value.(pflag.SliceValue).GetSlice()
		if len(texts) == 0 {
			continue
		}
		text := texts[len(texts)-1]
		if name == "invited" || name == "exclude_winners_of" || name == "shipping_countries" {
			text = strings.Join(texts, ",")
		}
		rules[name], err = configfile.SaleRule(name, text)
		if err != nil {
			return fmt.Errorf("--%s: %w", flag[0], err)
		}
	}
	for _, name := range []string{"opens_at", "registration_opens_at", "closes_at"} {
		text, _ := rules[name].(string)
		var wait rule.Span
		if span, isAhead := strings.CutPrefix(text, "+"); text == "now" ||
			isAhead && wait.UnmarshalText([]byte(span)) == nil {
			rules[name] = time.Now().Add(time.Duration(wait)).Truncate(time.Second)
		}
	}
	var all []any
	for _, item := range items {
		parts := append(strings.Split(item, ":"), "")
		if len(parts) < 3 || len(parts) > 4 {
			return errors.New("--item takes SKU:STOCK or SKU:STOCK:PRICE; for a sku with a colon, use a file")
		}
		var stock int32
		if err := (decimalFlag{&stock}).Set(parts[1]); err != nil {
			return fmt.Errorf("--item %s: for the stock, %w", item, err)
		}
		all = append(all, map[string]any{"sku": parts[0], "stock": stock, "price": parts[2]})
		rules["items"] = all
	}
	return nil
}

func writeCreated(out io.Writer, status *live.Status, rules *rule.Rules) {
	writeStatus(out, status)
	for _, item := range status.Items {
		fmt.Fprintln(out, printable(strings.TrimSuffix(fmt.Sprintf("  Item:         %s × %s at %s %s",
			grouped(item.Available), item.SKU, item.Price, status.Currency), " at  "+status.Currency)))
	}
	opening := inUTC(status.OpensAt) + " UTC"
	if status.OpensAt.Before(status.ServerTime) {
		opening += ", which has passed, so entries now go by order of arrival"
	}
	fmt.Fprintf(out, "  Passes from:  %s UTC\n  Opening:      %s\n", inUTC(status.RegistrationOpensAt), opening)
	if rules.Payment == rule.Stripe {
		fmt.Fprintf(out, "  Ships to:     %s\n",
			cmp.Or(strings.Join(rules.ShippingCountries, ", "), "nowhere, so Stripe asks for no address"))
	}
	if rules.IsPaidInShop() {
		fmt.Fprintf(out, "  Paid in:      your shop. %s\n", storefrontAdvice[rules.Payment])
	}
	if rules.Payment == rule.WooCommerce {
		fmt.Fprintln(out, "  Shipping:     the cheapest flat rate or free shipping of the winner's zone")
	}
	if rules.SignIn == rule.ByEmail && rules.MinAccountAge > 0 {
		fmt.Fprintf(out, "  Sign-in:      by e-mail. A connected shop must have had the address for %v; "+
			"--min-account-age 0s lets new customers in.\n", rules.MinAccountAge)
	}
	if len(rules.Invited) > 0 {
		fmt.Fprintf(out, "  Only for:     %s\n", report.Count(len(rules.Invited), "invited account"))
	}
	if status.Order == rule.Lottery {
		writeDrawLines(out, status)
	}
	fmt.Fprintln(out, printable("  Watch it:     brisk sale status "+status.ID))
}
