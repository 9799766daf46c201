package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/tools/generate"
)

func newGenerateCommand() *cobra.Command {
	var shop generate.Shop
	var span, end string
	var force bool
	command := &cobra.Command{
		Use:   "generate [flags] FOLDER",
		Short: "Make up a shop's orders and catalog, of any size",
		Long: "Writes orders.csv, catalog.csv and categories.csv for a made-up shop: a few products sell most,\n" +
			"evenings are busy, and there are returns, repeated rows and bulk buyers.\nThe same flags always give " +
			"the same files.",
		Example: "  brisk generate shop --lines 1000000 --products 50000",
		Args:    exactlyOneFolder,
		RunE: func(command *cobra.Command, args []string) error {
			window, err := board.ParseWindow(span)
			if err != nil {
				return fmt.Errorf("--span: %w", err)
			}
			at, err := parseTime(end, time.UTC, "")
			if err != nil {
				return fmt.Errorf("--end: %w", err)
			}
			shop.Span, shop.End = time.Duration(window), at.UTC()
			if err := shop.Validate(); err != nil {
				return err
			}
			return badInput(writeShop(&shop, args[0], force, command.ErrOrStderr()))
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.IntVar(&shop.Lines, "lines", 100_000, "rows in the order file")
	flags.IntVar(&shop.Products, "products", 5_000, "products in the catalog")
	flags.IntVar(&shop.Categories, "categories", 100, "categories in the tree")
	flags.IntVar(&shop.Depth, "depth", 3, "levels of the tree")
	flags.StringVar(&span, "span", "7d", "the length of time that the orders cover")
	flags.StringVar(&end, "end", "2026-10-01T00:00:00Z", "the time that the orders lead up to, or now")
	flags.Float64Var(&shop.Repeats, "repeats", 0.01, "share of rows that repeat an earlier one")
	flags.Float64Var(&shop.Returns, "returns", 0.03, "share of sales that come back")
	flags.Float64Var(&shop.Bulk, "bulk", 0.001, "share of orders from bulk buyers")
	flags.Uint64Var(&shop.Seed, "seed", 1, "another seed gives another shop")
	flags.BoolVar(&force, "force", false, "replace files that exist")
	return command
}

func exactlyOneFolder(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("name the one folder to write to, as in: brisk generate shop")
	}
	return nil
}

func writeShop(shop *generate.Shop, folder string, force bool, log io.Writer) error {
	orders := filepath.Join(folder, "orders.csv")
	products := filepath.Join(folder, "catalog.csv")
	categories := filepath.Join(folder, "categories.csv")
	for _, path := range []string{orders, products, categories} {
		if _, err := os.Lstat(path); err == nil && !force {
			return fmt.Errorf("%s exists; name another folder, or pass --force to replace it", path)
		}
	}
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	err := errors.Join(writeFile(categories, shop.WriteCategories), writeFile(products, shop.WriteCatalog),
		writeFile(orders, shop.WriteOrders))
	if err == nil {
		fmt.Fprintf(log, "Wrote %s of %s. To rank them:\n  brisk rank %q --catalog %q --categories %q\n",
			report.Count(shop.Lines, "order line"), report.Count(shop.Products, "product"), orders, products, categories)
	}
	return err
}

// writeFile leaves no file behind that is only partly written.
func writeFile(path string, write func(io.Writer) error) error {
	partial := path + ".partial"
	file, err := os.Create(partial)
	if err != nil {
		return err
	}
	if err = errors.Join(write(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(partial))
	}
	return os.Rename(partial, path)
}
