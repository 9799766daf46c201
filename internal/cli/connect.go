package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/platform"
)

// keyPrompts are each platform's words for a key and its secret.
var keyPrompts = map[string][2]string{
	platform.Shopify:     {"Client ID, or an older app's access token", "Client secret"},
	platform.WooCommerce: {"Consumer key", "Consumer secret"},
}

func newConnectCommand() *cobra.Command {
	var request types.ConnectRequest
	command := withRemoteAndJSON(&cobra.Command{
		Use:   "connect [flags] shopify|woocommerce SHOP",
		Short: "Connect a shop to a server, and load its products and orders",
		Long: "Asks for the shop's API key and its secret, unless $BRISK_CONNECT_KEY and $BRISK_CONNECT_SECRET have them.\n" +
			"The server checks and stores them, loads the shop, and then keeps in step with it. " +
			"It goes on if this command is stopped.\n" +
			"Run it again to replace the keys, or to load more history.",
		Example:   "  brisk connect shopify my-shop.myshopify.com\n  brisk connect woocommerce https://shop.example",
		Args:      cobra.ExactArgs(2),
		ValidArgs: []string{platform.Shopify, platform.WooCommerce},
		RunE: func(command *cobra.Command, args []string) error {
			request.Platform = strings.ToLower(args[0])
			request.Shop = args[1]
			if _, isKnown := keyPrompts[request.Platform]; !isKnown {
				return fmt.Errorf("Brisk connects to shopify or woocommerce, not %q", args[0])
			}
			if err := readKeys(command, &request); err != nil {
				return badInput(err)
			}
			return syncAndShow(command, client.JSON(http.MethodPut, "/v1/shop", request), writeConnected)
		},
	})
	command.Flags().StringVar(&request.History, "history", "", "load the orders of this `SPAN` (default: 400d)")
	return command
}

// readKeys takes no flags for them, since a command line is kept in the shell's history and shown to other users.
func readKeys(command *cobra.Command, into *types.ConnectRequest) (err error) {
	into.Key = os.Getenv("BRISK_CONNECT_KEY")
	into.Secret = os.Getenv("BRISK_CONNECT_SECRET")
	if into.Key != "" {
		return nil
	}
	lines := bufio.NewScanner(command.InOrStdin())
	ask := func(prompt string) (string, error) {
		file, isFile := command.InOrStdin().(*os.File)
		if !isFile || !term.IsTerminal(int(file.Fd())) {
			lines.Scan()
			return lines.Text(), lines.Err()
		}
		fmt.Fprintf(command.ErrOrStderr(), "%s (paste it; it is not shown): ", prompt)
		defer fmt.Fprintln(command.ErrOrStderr())
		text, err := term.ReadPassword(int(file.Fd()))
		return string(text), err
	}
	prompts := keyPrompts[into.Platform]
	into.Key, err = ask(prompts[0])
	if err != nil || into.Key == "" {
		return cmp.Or(err, errors.New("no key was given; paste it when asked, or set BRISK_CONNECT_KEY"))
	}
	into.Secret, err = ask(prompts[1])
	return err
}

func writeConnected(out io.Writer, shop *types.Shop) {
	writeConnection(out, shop)
	if len(shop.Sorts) > 0 || shop.Error != "" {
		return
	}
	collection := "all"
	if shop.Platform == platform.Shopify {
		collection = "COLLECTION"
	}
	fmt.Fprintf(out, "To see how the shop would look in best-seller order: brisk sort %s\n", collection)
}

func newDisconnectCommand() *cobra.Command {
	var force bool
	command := withRemoteAndJSON(callCommand(&cobra.Command{
		Use:   "disconnect",
		Short: "Remove Brisk's webhooks from the shop, and make the server forget its keys",
		Long:  "The products and orders that the server has read stay.",
		Args:  cobra.NoArgs,
	}, func([]string) client.Call {
		query := url.Values{"force": {strconv.FormatBool(force)}}
		return client.Call{Method: http.MethodDelete, Path: "/v1/shop", Query: query}
	}, writeConnection))
	command.Flags().BoolVar(&force, "force", false,
		"go ahead although the shop keeps Brisk's order or badges, takes a sale's payments, or cannot be reached")
	return command
}
