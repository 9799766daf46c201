package cli

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/pages"
	"github.com/brisk/brisk/internal/web"
)

func newPagesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "pages",
		Short: "Export the waiting room for a CDN, or list the pages' strings",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return errors.New("say what to do: export or strings") },
	}
	command.AddCommand(newExportCommand(), &cobra.Command{
		Use: "strings [LANGUAGE]", Short: "Print the strings that pages.strings can replace, in en, de, es or fr",
		Args: cobra.MaximumNArgs(1),
		Run: func(command *cobra.Command, args []string) {
			fmt.Fprintf(command.OutOrStdout(), "%s", web.UsualStrings(strings.Join(args, "")))
		},
	})
	return command
}

func newExportCommand() *cobra.Command {
	var server string
	command := &cobra.Command{
		Use:     "export SALE FOLDER --server URL",
		Short:   "Write a sale's waiting room as static files, with the config's look",
		Example: "  brisk pages export sneaker-001 public/drop --server https://brisk.shop.example",
		Args:    cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			address, err := url.Parse(server)
			if err != nil || address.Scheme != "https" && address.Scheme != "http" || address.Host == "" ||
				strings.ContainsAny(server, "@?#;, '") {
				return errors.New("--server takes the URL at which shoppers reach Brisk, such as https://brisk.shop.example")
			}
			settings, err := loadSettings(command.Flags())
			if err != nil {
				return err
			}
			for name, content := range pages.Site(&settings.API).ExportRoom(args[0], strings.TrimSuffix(server, "/")) {
				path := filepath.Join(args[1], name)
				if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
					return badInput(err)
				}
			}
			fmt.Fprintln(command.ErrOrStderr(),
				printable("The waiting room is "+filepath.Join(args[1],
					"index.html")+". Serve it over HTTPS, from an origin that cors.origins allows."))
			return nil
		},
	}
	command.Flags().StringVar(&server, "server", "", "the `URL` at which shoppers reach Brisk")
	defineSettings(command.Flags())
	return command
}
