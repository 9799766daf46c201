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
	"strconv"
	"strings"

	json "github.com/go-json-experiment/json/v1"
	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/sale/beacon"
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
	var noted expectation
	var chainFile string
	command := &cobra.Command{
		Use:   "verify URL|ID|FILE",
		Short: "Work a lottery's draw out again from its public record",
		Long: "Takes a sale's URL, the id of a sale on your own server, or a saved record. " +
			"It needs no token, and sends none. With a beacon, it checks the round's signature against the key of " +
			"drand's quicknet, which it knows by itself.",
		Example: "  brisk sale verify https://drop.shop.example/v1/sales/sneaker-001 --entry 9f86d081884c7d65",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := noted.complete(command, chainFile); err != nil {
				return err
			}
			record, err := loadRecord(command, args[0])
			if err != nil {
				return badInput(err)
			}
			found, err := judge(record, &noted)
			if err != nil {
				return badInput(err)
			}
			return badInput(show(command, found, writeVerdict))
		},
	}
	command.Flags().StringVar(&noted.entryID, "entry", "", "also show the position of the entry with this `ID`")
	command.Flags().StringVar(&noted.seedSHA256, "seed-sha256", "", "the seed's `HASH` as it was noted before the draw")
	command.Flags().StringVar(&noted.listSHA256, "list-sha256", "",
		"the list's `HASH` as it was noted before the beacon's round was due")
	command.Flags().StringVar(&noted.round, "round", "", "the beacon's round `N` as it was announced")
	command.Flags().BoolVar(&noted.allowsLaterRound, "allow-later-round", false,
		"accept a draw by a later round than was announced, as after an outage")
	command.Flags().StringVar(&chainFile, "chain", "",
		"trust the drand chain whose info is in this `FILE`, and not quicknet")
	return command
}

// expectation is what the user knows of a draw, apart from its record.
type expectation struct {
	entryID, seedSHA256, listSHA256, round string
	chain                                  beacon.Chain
	allowsLaterRound                       bool
}

// complete checks the flags, and reads the chain.
func (e *expectation) complete(command *cobra.Command, chainFile string) error {
	e.entryID = strings.TrimSpace(e.entryID)
	for flag, text := range map[string]*string{"seed-sha256": &e.seedSHA256, "list-sha256": &e.listSHA256} {
		*text = strings.ToLower(strings.TrimSpace(*text))
		if hash, err := hex.DecodeString(*text); command.Flags().Changed(flag) && (err != nil || len(hash) != sha256.Size) {
			return fmt.Errorf("--%s takes 64 hex digits", flag)
		}
	}
	if command.Flags().Changed("round") {
		round, err := strconv.ParseUint(strings.TrimSpace(e.round), 10, 64)
		if err != nil {
			return errors.New("--round takes a whole number in digits alone")
		}
		e.round = strconv.FormatUint(round, 10)
	}
	e.chain = beacon.Quicknet
	if !command.Flags().Changed("chain") {
		return nil
	}
	file, err := os.Open(chainFile)
	if err != nil {
		return badInput(err)
	}
	defer file.Close()
	if e.chain, err = beacon.ReadChain(file); err != nil {
		return badInput(fmt.Errorf("%s: %w", chainFile, err))
	}
	return nil
}

// check fails unless a record agrees with all that was noted, and its round is the chain's.
func (e *expectation) check(record *draw.Record) error {
	round := record.Drand
	switch {
	case e.seedSHA256 != "" && e.seedSHA256 != record.SeedSHA256:
		return errors.New("its seed_sha256 is not the one that was noted")
	case e.listSHA256 != "" && e.listSHA256 != record.ListSHA256:
		return errors.New("its list_sha256 is not the one that was noted")
	case e.round != "" && (round == nil || e.round != strconv.FormatUint(round.AnnouncedRound, 10)):
		return errors.New("it does not name the round that was noted")
	case round == nil:
		return nil
	case !round.DueAt.Equal(e.chain.DueAt(round.Round)):
		return fmt.Errorf("round %d was due at another time than the record says", round.Round)
	}
	signature, err := hex.DecodeString(round.Signature)
	if err != nil {
		return err
	}
	return e.chain.Verify(round.Round, signature)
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
	if !namesRound(&status, record.Drand) {
		return nil, errors.New("the draw is NOT sound: its record has another beacon than the sale's status, " +
			"or one that was due before the opening")
	}
	return &record, nil
}

// namesRound takes nil for a draw by the seed.
func namesRound(status *live.Status, round *draw.Drand) bool {
	named := status.Beacon
	if named == nil || round == nil {
		return named == nil && round == nil
	}
	return named.ChainHash == round.ChainHash && named.Round == round.Round &&
		named.AnnouncedRound == round.AnnouncedRound && round.DueAt.After(status.OpensAt)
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

func judge(record *draw.Record, noted *expectation) (*verdict, error) {
	round := record.Drand
	if record.Beacon != nil && *record.Beacon != draw.DrandName {
		return nil, errors.New("the record names a beacon that this release cannot check; use a later one")
	}
	if round != nil && round.ChainHash != noted.chain.Hash {
		return nil, fmt.Errorf("the draw cannot be checked: it is by the drand chain %.64q, and not by %s; "+
			"if you trust those who run that chain, name its info with --chain", round.ChainHash, noted.chain.Hash)
	}
	drawn, err := record.Verify()
	if err == nil {
		err = noted.check(record)
	}
	if err != nil {
		return nil, fmt.Errorf("the draw is NOT sound: %w", err)
	}
	if round != nil && round.Round != round.AnnouncedRound && !noted.allowsLaterRound {
		return nil, fmt.Errorf("the draw is NOT by the announced round %d, but by round %d, since the list's hash was "+
			"not published in time. An outage causes that, but so would an operator who wanted a second draw. "+
			"All else is sound; to accept it, add --allow-later-round", round.AnnouncedRound, round.Round)
	}
	entryID := noted.entryID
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
	source := "the seed matches its hash, and the order follows from the seed and the list."
	key := "  Seed's hash:  " + v.SeedSHA256
	remains := "This shows that the order was not changed afterwards. " +
		"It cannot show that the operator, who knows the seed, added no entries."
	if round := v.Drand; round != nil {
		source = "the round's signature is drand's, and the order follows from its randomness and the list."
		key = describeRound(round)
		remains = "This shows that nobody could steer the order, if the list's hash was public before the round was " +
			"due. That time is the server's word, unless you noted the hash then (--list-sha256). " +
			"It cannot show that the operator added no made-up entrants."
	}
	fmt.Fprintln(out, "The draw is sound: "+source)
	fmt.Fprintf(out, "  Entries:      %s, of which %s went behind the others as suspected bots\n%s\n  List's hash:  %s\n",
		grouped(v.Entries), grouped(v.Suspected), key, v.ListSHA256)
	if v.OrderSHA256 == "" {
		fmt.Fprintln(out, "  The record lacks order_sha256, so compare a position with the one that its shopper was given.")
	}
	if v.Entry != nil {
		fmt.Fprintln(out, printable(fmt.Sprintf("  Entry %s has position %s in the line for %s.", v.Entry.ID,
			grouped(v.Entry.Position), v.Entry.SKU)))
	}
	fmt.Fprintln(out, remains)
}

func describeRound(round *draw.Drand) string {
	announced := "as announced"
	if round.Round != round.AnnouncedRound {
		announced = fmt.Sprintf("in place of the announced round %d", round.AnnouncedRound)
	}
	return fmt.Sprintf("  Chain:        %s\n  Round:        %d, %s, due at %s UTC\n  Published:    by %s UTC",
		round.ChainHash, round.Round, announced, inUTC(round.DueAt), inUTC(round.PublishedAt))
}
