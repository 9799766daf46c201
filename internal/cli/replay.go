package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/brisk/brisk/internal/api/client"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/ingest"
	"github.com/brisk/brisk/internal/ranking/report"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/datadir"
)

const (
	replayRequestBytes = 4 << 20
	replayRetryTimeout = time.Minute
)

// replay is one call of brisk replay.
type replay struct {
	folder                    string
	skipsCatalog, ignoresKeys bool
	source                    *datadir.Source
	server                    *client.Client
	out                       io.Writer

	// unsent is the next request, and accepted counts the events of those before it.
	unsent   order.Batch
	accepted int
}

func newReplayCommand() *cobra.Command {
	r := &replay{}
	command := &cobra.Command{
		Use:   "replay [flags] FOLDER",
		Short: "Send the catalog and the events of a data folder to another server",
		Long: "Reads a backup, a data folder whose server has stopped, or a copy of a cluster's object storage, " +
			"and sends its catalog,\n" +
			"what shops' webhooks have said of products, and every event. " +
			"A repeat changes nothing, so it can be run again.\n" +
			"A new server gets the folder's buyer-key too, and one that must keep another is refused. " +
			"Flash sales are not sent.",
		Example: "  brisk replay /backups/brisk-monday --server https://cluster.shop.example",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			r.folder, r.out = args[0], command.ErrOrStderr()
			r.server, err = Connect(command.Flags(), config.ScopeIngest)
			if err != nil {
				return err
			}
			r.source, err = datadir.OpenSource(command.Context(), r.folder)
			if err != nil {
				return badInput(err)
			}
			err = r.run(command.Context())
			return badInput(errors.Join(err, r.source.Close()))
		},
	}
	defineRemote(command.Flags())
	command.Flags().BoolVar(&r.skipsCatalog, "no-catalog", false, "leave the catalog out")
	command.Flags().BoolVar(&r.ignoresKeys, "ignore-buyer-key", false,
		"let the server keep its own buyer-key, though flags on hashed buyers then miss their new orders")
	return command
}

// run sends the catalog first, so that no run shows a hidden product in between.
func (r *replay) run(ctx context.Context) error {
	if !r.ignoresKeys {
		if err := r.carryBuyerKey(ctx); err != nil {
			return err
		}
	}
	if !r.skipsCatalog {
		if err := r.sendCatalog(ctx); err != nil {
			return fmt.Errorf("no event was sent, since the catalog was not: %w. To send only the events, pass --no-catalog",
				err)
		}
	}
	losses, err := r.source.EachBatch(ctx, func(batch *storage.Batch) error { return r.add(ctx, batch) })
	if err == nil {
		err = r.sendPast(ctx, 0)
	}
	fmt.Fprintf(r.out, "Sent %s.\n", report.Count(r.accepted, "event"))
	losses = slices.Concat(r.source.Catalog.Losses, losses)
	if err == nil && len(losses) > 0 {
		return fmt.Errorf("all that is sound was sent, but not what is damaged or missing:\n%w", errors.Join(losses...))
	}
	return err
}

var errHashedBuyer = errors.New("a buyer is hashed")

// carryBuyerKey gives the server the folder's key, if any buyer is hashed with it. Under another key such a buyer's
// new orders would be another buyer's, and so escape a flag.
func (r *replay) carryBuyerKey(ctx context.Context) error {
	key, err := r.source.BuyerKey(ctx)
	if err != nil {
		return err
	}
	var theirs types.BuyerKey
	err = r.server.Do(ctx, client.Call{
		Method:   http.MethodGet,
		Path:     types.BuyerKeyPath,
		RetryFor: replayRetryTimeout,
	}, &theirs)
	if err != nil {
		return remoteError(err)
	}
	if key != "" && theirs.Fingerprint == ingest.Fingerprint(key) {
		return nil
	}
	if isNeeded, err := r.hasHashedBuyers(ctx); !isNeeded {
		return err
	}
	path := datadir.BuyerKey.Path(r.folder)
	if key == "" {
		return refuseReplay(path + " is missing or is not their key. " +
			"Copy it there from a backup or a data folder of the servers that took these events")
	}
	err = r.server.Do(ctx, client.JSON(http.MethodPut, types.BuyerKeyPath, types.BuyerKeyRequest{Key: key}), &theirs)
	if problem, is := errors.AsType[*types.Problem](err); is && problem.Code == string(refusal.BuyerKeyInUse) {
		return refuseReplay(fmt.Sprintf("%s. Replay into a new server, "+
			"or start a new cluster's first server on a data folder with a copy of %s", problem.Detail, path))
	}
	if err != nil {
		return remoteError(err)
	}
	fmt.Fprintln(r.out, "Gave the server the folder's buyer-key.")
	return nil
}

func refuseReplay(fault string) error {
	return fmt.Errorf("nothing was sent, since some buyers are stored as keyed hashes, and %s. "+
		"To do without the key, pass --ignore-buyer-key. Then %s", fault, datadir.BuyerKey.CostOfReplacing())
}

func (r *replay) hasHashedBuyers(ctx context.Context) (bool, error) {
	_, err := r.source.EachBatch(ctx, func(batch *storage.Batch) error {
		return order.ReadBatch(batch.Data, func(event *order.Event) error {
			if ingest.IsHashedBuyer(event.BuyerID) {
				return errHashedBuyer
			}
			return nil
		}, func(*order.Description) error { return nil })
	})
	if errors.Is(err, errHashedBuyer) {
		return true, nil
	}
	return false, err
}

func (r *replay) sendCatalog(ctx context.Context) error {
	var export source.Spool
	defer export.Close() //nolint:errcheck // only a copy
	if err := r.source.Catalog.Write(ctx, &export); err != nil || export.Size() == 0 {
		return err
	}
	var taken types.ReplayedCatalog
	err := r.server.Do(ctx, client.Call{
		Method: http.MethodPost, Path: types.ReplayCatalogPath, Type: types.CatalogExportType,
		Body: io.NewSectionReader(&export, 0, export.Size()), RetryFor: replayRetryTimeout, IsLong: true,
	}, &taken)
	if err != nil {
		return remoteError(err)
	}
	if taken.KeptOwn {
		fmt.Fprintln(r.out, "The server has a catalog already, and keeps it.")
	} else if taken.Products+taken.Categories > 0 {
		fmt.Fprintf(r.out, "Sent the catalog, with %s.\n", report.Count(taken.Products, "product"))
	}
	if taken.Listings > 0 {
		fmt.Fprintf(r.out, "Sent what webhooks have said of %s.\n", report.Count(taken.Listings, "product"))
	}
	return nil
}

func (r *replay) add(ctx context.Context, batch *storage.Batch) error {
	// To the server these names would be new, and so not covered by the purge.
	purgedAt := r.source.Catalog.NamesPurgedAt()
	areNamesPurged := purgedAt > 0 && batch.Stored <= purgedAt
	return order.ReadBatch(batch.Data, func(event *order.Event) error {
		r.unsent.Add(event)
		return r.sendPast(ctx, replayRequestBytes)
	}, func(said *order.Description) error {
		kept := *said
		if areNamesPurged {
			kept.Name = ""
		}
		if kept.Name != "" || kept.Category != "" {
			r.unsent.Describe(&kept)
		}
		return r.sendPast(ctx, replayRequestBytes)
	})
}

func (r *replay) sendPast(ctx context.Context, size int) error {
	if r.unsent.Size() <= size {
		return nil
	}
	var receipt types.Receipt
	err := r.server.Do(ctx, client.Call{
		Method:   http.MethodPost,
		Path:     "/v1/events",
		Type:     types.BatchType,
		Body:     client.Bytes(r.unsent.Bytes()),
		RetryFor: replayRetryTimeout,
	}, &receipt)
	r.unsent = order.Batch{}
	r.accepted += receipt.Accepted
	return remoteError(err)
}
