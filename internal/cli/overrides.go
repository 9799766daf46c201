package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/ranking/report"
)

func newOverridesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "overrides",
		Short: "Keep products out of the lists, whatever catalogs and webhooks say",
		Example: "  brisk overrides hide shipping-protection\n  brisk overrides hide --tag sample\n" +
			"  brisk overrides remove shipping-protection",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("say what to do: hide, list or remove") },
	}
	defineRemote(command.PersistentFlags())
	command.PersistentFlags().Bool("json", false, "print the server's reply as JSON")

	var isTag bool
	pathOf := func(name string) string {
		if isTag {
			return "/v1/overrides/tags/" + url.PathEscape(name)
		}
		return "/v1/overrides/" + url.PathEscape(name)
	}
	hide := callCommand(&cobra.Command{
		Use:   "hide PRODUCT",
		Short: "Take a product out of all lists and badges, by its id or a SKU",
		Args:  cobra.ExactArgs(1),
	}, func(args []string) client.Call {
		return client.JSON(http.MethodPut, pathOf(args[0]), types.OverrideRequest{Hidden: new(true)})
	}, writeOverride)
	remove := callCommand(&cobra.Command{
		Use:   "remove PRODUCT",
		Short: "Remove an override, so that its products return with the next run",
		Args:  cobra.ExactArgs(1),
	}, func(args []string) client.Call { return client.JSON(http.MethodDelete, pathOf(args[0]), nil) }, writeOverrides)
	for _, each := range []*cobra.Command{hide, remove} {
		each.Flags().BoolVar(&isTag, "tag", false, "take PRODUCT for a tag, and mean all products that have it")
	}
	list := callCommand(&cobra.Command{Use: "list", Short: "List the overrides, oldest first", Args: cobra.NoArgs},
		func([]string) client.Call { return client.JSON(http.MethodGet, "/v1/overrides", nil) }, writeOverrides)
	command.AddCommand(hide, list, remove)
	return command
}

func writeOverride(out io.Writer, set *types.OverrideReceipt) {
	switch {
	case set.Tag != "":
		fmt.Fprintf(out, "Products with the tag %q are hidden. The catalog has %s with it now.\n", set.Tag,
			report.Count(set.Products, "product"))
	case set.Products == 0:
		fmt.Fprintf(out, "The override is stored, but the catalog has no product with the id or SKU %q. "+
			"Check its spelling, and name a WooCommerce variation by its id.\n", set.Product)
	default:
		fmt.Fprintf(out, "%q is hidden.\n", set.Product)
	}
}

func writeOverrides(out io.Writer, list *types.Overrides) {
	if len(list.Overrides) == 0 {
		fmt.Fprintln(out, "There are no overrides.")
		return
	}
	var rows [][]string
	for _, o := range list.Overrides {
		effect := "hidden"
		if !o.Hidden {
			effect = "not hidden by its tags"
		}
		rows = append(rows, []string{o.Product, o.Tag, effect, o.SetAt})
	}
	fmt.Fprintf(out, "%s", terminalOf(out).Grid([]string{"Product", "Tag", "Effect", "Set"}, rows))
}
