package cli

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	json "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/sale/draw"
	"github.com/brisk/brisk/internal/sale/live"
)

const maxRecordBytes = 2 << 30

// verdict is what a sound draw's record shows.
type verdict struct {
	draw.Summary
	Entries   int          `json:"entries"`
	Suspected int          `json:"suspected"`
	Entry     *placedEntry `json:"entry,omitempty"`
}

type placedEntry struct {
	draw.Entry
	Position int `json:"position"`
}

func newVerifyCommand() *cobra.Command {
	var entryID, commitment string
	command := &cobra.Command{
		Use:   "verify URL|ID|FILE",
		Short: "Work a lottery's draw out again from its public record",
		Long: "Takes a sale's URL, the id of a sale on your own server, or a saved record. " +
			"It needs no token, and sends none.",
		Example: "  brisk sale verify https://drop.shop.example/v1/sales/sneaker-001 --entry 9f86d081884c7d65",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if hash, err := hex.DecodeString(strings.TrimSpace(commitment)); command.Flags().Changed("seed-sha256") &&
				(err != nil || len(hash) != sha256.Size) {
				return errors.New("--seed-sha256 takes 64 hex digits")
			}
			record, err := loadRecord(command, args[0])
			if err != nil {
				return badInput(err)
			}
			found, err := judge(record, strings.TrimSpace(entryID), strings.TrimSpace(commitment))
			if err != nil {
				return badInput(err)
			}
			return badInput(show(command, found, writeVerdict))
		},
	}
	command.Flags().StringVar(&entryID, "entry", "", "also show the position of the entry with this `ID`")
	command.Flags().StringVar(&commitment, "seed-sha256", "", "the seed's `HASH` as it was noted before the draw")
	return command
}

func loadRecord(command *cobra.Command, where string) (*draw.Record, error) {
	if strings.Contains(where, "://") || strings.Contains(where, "/v1/sales/") {
		address, err := url.Parse(where)
		if err != nil || address.Host == "" || !strings.Contains(address.Path, "/v1/sales/") {
			return nil, errors.New("a sale's URL is such as https://HOST/v1/sales/ID")
		}
		root, path, _ := strings.Cut(address.EscapedPath(), "/v1/sales/")
		id, _, _ := strings.Cut(path, "/")
		return fetchRecord(command.Context(), address.Scheme+"://"+address.Host+root, id)
	}
	if info, err := os.Stat(where); err == nil && !info.IsDir() || where == "-" || strings.ContainsAny(where, `/\`) ||
		strings.HasSuffix(where, ".json") {
		return readRecord(where, command.InOrStdin())
	}
	own, err := Connect(command.Flags(), config.ScopeRead)
	if err != nil {
		return nil, err
	}
	return fetchRecord(command.Context(), own.Server, where)
}

func fetchRecord(ctx context.Context, server, id string) (*draw.Record, error) {
	var status live.Status
	var record draw.Record
	anonymous := &client.Client{Server: server}
	if err := anonymous.Do(ctx, client.JSON(http.MethodGet, salePath(id, "/draw"), nil), &record); err != nil {
		return nil, err
	}
	if err := anonymous.Do(ctx, client.JSON(http.MethodGet, salePath(id, ""), nil), &status); err != nil {
		return nil, err
	}
	if status.SeedSHA256 != record.SeedSHA256 || status.ListSHA256 != "" && status.ListSHA256 != record.ListSHA256 {
		return nil, errors.New("the draw is NOT sound: its record has another seed_sha256 or list_sha256 than the " +
			"sale's status")
	}
	return &record, nil
}

func readRecord(path string, stdin io.Reader) (*draw.Record, error) {
	file, err := source.Open(path, stdin, "")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := file.Text()
	if err != nil {
		return nil, err
	}
	defer text.Close()
	var record draw.Record
	decoder := json.NewDecoder(io.LimitReader(text, maxRecordBytes))
	if decoder.Decode(&record) != nil || decoder.More() || record.Seed == "" {
		return nil, fmt.Errorf("%s is not one whole record of a draw; save /v1/sales/ID/draw as it comes", path)
	}
	return &record, nil
}

func judge(record *draw.Record, entryID, commitment string) (*verdict, error) {
	if record.Beacon != nil {
		return nil, errors.New("the record names a beacon, which this release cannot check; use a later one")
	}
	drawn, err := record.Verify()
	if err == nil && commitment != "" && !strings.EqualFold(commitment, record.SeedSHA256) {
		err = errors.New("its seed_sha256 is not the one that was noted")
	}
	if err != nil {
		return nil, fmt.Errorf("the draw is NOT sound: %w", err)
	}
	found := &verdict{Summary: record.Summary, Entries: drawn.Len}
	lengths := map[string]int{}
	for i := range drawn.Len {
		entry := drawn.At(i)
		found.Suspected += entry.Tier
		lengths[entry.SKU]++
		if strings.EqualFold(entry.ID, entryID) {
			found.Entry = &placedEntry{entry, lengths[entry.SKU]}
		}
	}
	if entryID != "" && found.Entry == nil {
		return nil, fmt.Errorf("the record is sound, but lacks the entry %q; one that was made after the opening, "+
			"or withdrawn before it, is not in the draw", entryID)
	}
	return found, nil
}

func writeVerdict(out io.Writer, v *verdict) {
	fmt.Fprintf(out, "The draw is sound: the seed matches its hash, and the order follows from the seed and the list.\n")
	fmt.Fprintf(out, "  Entries:      %s, of which %s went behind the others as suspected bots\n  Seed's hash:  %s\n  "+
		"List's hash:  %s\n",
		grouped(v.Entries), grouped(v.Suspected), v.SeedSHA256, v.ListSHA256)
	if v.OrderSHA256 == "" {
		fmt.Fprintln(out, "  The record lacks order_sha256, so compare a position with the one that its shopper was given.")
	}
	if v.Entry != nil {
		fmt.Fprintln(out, printable(fmt.Sprintf("  Entry %s has position %s in the line for %s.", v.Entry.ID,
			grouped(v.Entry.Position), v.Entry.SKU)))
	}
	fmt.Fprintln(out, "This shows that the order was not changed afterwards. "+
		"It cannot show that the operator, who knows the seed, added no entries.")
}
