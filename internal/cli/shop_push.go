package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/ranking/report"
)

// pushFlags are those of a command that shows a preview unless it is told to write to the shop.
type pushFlags struct {
	applies, undoes bool
	top             int
}

func (f *pushFlags) define(command *cobra.Command, undoUsage string) {
	flags := command.Flags()
	flags.BoolVar(&f.applies, "apply", false, "write it to the shop now, and again after each full sync")
	flags.BoolVar(&f.undoes, "undo", false, undoUsage)
	flags.IntVar(&f.top, "top", 20, "show `N` products in the preview, up to 100")
	command.MarkFlagsMutuallyExclusive("apply", "undo")
}

// runPush previews, applies or undoes a request at a path.
func runPush[Preview any](
	command *cobra.Command, f *pushFlags, path string, request any, writePreview func(io.Writer, *Preview),
) error {
	switch {
	case f.applies:
		return syncAndShow(command, client.JSON(http.MethodPut, path, request), writeConnection)
	case f.undoes:
		return syncAndShow(command, client.JSON(http.MethodDelete, path, nil), func(out io.Writer, shop *types.Shop) {
			if len(pushFaults(shop)) == 0 {
				fmt.Fprintln(out, "It is undone.")
			}
			writeConnection(out, shop)
		})
	}
	preview := longPost(path+"/preview", request)
	preview.Query = url.Values{"limit": {strconv.Itoa(f.top)}}
	return callAndShow(command, preview, writePreview)
}

const onlyAPreview = "Nothing has been changed. To do it, add --apply."

func newSortCommand() *cobra.Command {
	var request types.SortRequest
	var push pushFlags
	command := withRemoteAndJSON(&cobra.Command{
		Use:   "sort [flags] COLLECTION",
		Short: "Put a collection of the connected shop in best-seller order",
		Long: "Shows a preview, unless it is given --apply. COLLECTION is a handle in Shopify, and all in WooCommerce.\n" +
			"Pinned products come first, then new ones if they are lifted, the best sellers, those without sales, " +
			"and last those that are sold out.",
		Example: "  brisk sort summer\n  brisk sort summer --pin straw-hat --lift-new 14d --apply\n  brisk sort summer --undo",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return runPush(command, &push, "/v1/shop/sorts/"+url.PathEscape(args[0]), request, writeSortPreview)
		},
	})
	flags := command.Flags()
	flags.StringVar(&request.Board, "board", "", "the `NAME` of the board to sort by")
	flags.StringArrayVar(&request.Pins, "pin", nil, "put this `PRODUCT` first, by its id or a SKU; repeatable")
	flags.StringVar(&request.LiftNew, "lift-new", "", "put a product next for this `SPAN` after its release, such as 14d")
	push.define(command, "stop sorting it, and put its earlier order back")
	return command
}

func writeSortPreview(out io.Writer, preview *types.SortPreview) {
	var rows [][]string
	for _, item := range preview.Items {
		reason := strings.ReplaceAll(item.Reason, "_", " ")
		rows = append(rows, []string{grouped(item.Position), grouped(item.Was), item.ProductID, item.Name, reason})
	}
	fmt.Fprintln(out, printable(fmt.Sprintf("%s has %s, of which %s would be moved.\n", preview.Title,
		report.Count(preview.Products, "product"), grouped(preview.Moves))))
	fmt.Fprintf(out, "%s\n", terminalOf(out).Grid([]string{">New", ">Now", "Id", "Product", "Why"}, rows))
	fmt.Fprintln(out, onlyAPreview)
}

func newBadgesCommand() *cobra.Command {
	var request types.BadgesRequest
	var push pushFlags
	command := withRemoteAndJSON(&cobra.Command{
		Use:   "badges",
		Short: "Write each product's rank and badge to the connected shop, for its theme",
		Long:  "Shows a preview, unless it is given --apply.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return runPush(command, &push, "/v1/shop/badges", request, writeBadgesPreview)
		},
	})
	command.Flags().StringVar(&request.Board, "board", "", "the `NAME` of the board to take the ranks from")
	push.define(command, "stop writing them, and take them out of the shop")
	return command
}

func writeBadgesPreview(out io.Writer, preview *types.BadgesPreview) {
	if preview.Badges == 0 {
		fmt.Fprintln(out, "No product has a badge yet. One needs enough buyers, and enough ranked products in its category.")
	} else {
		var rows [][]string
		for _, item := range preview.Items {
			bought := ""
			if item.Bought > 0 {
				bought = grouped(item.Bought) + "+"
			}
			rows = append(rows, []string{item.ProductID, item.Name, item.Badge, bought})
		}
		fmt.Fprintf(out, "There are badges for %s, and %s in the shop would be changed.\n\n",
			report.Count(preview.Badges, "product"), grouped(preview.Changes))
		fmt.Fprintf(out, "%s\n", terminalOf(out).Grid([]string{"Id", "Product", "Badge", ">Bought"}, rows))
	}
	fmt.Fprintln(out, onlyAPreview)
}
