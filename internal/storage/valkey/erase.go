package valkey

import (
	"context"

	"github.com/valkey-io/valkey-go"
)

// DropCopies implements sale.Intake. The journal gets all that Valkey has first, so only the claims are left to delete.
func (in *Intake) DropCopies(ctx context.Context, key int64, accounts []string) error {
	r := in.rush(key)
	if _, err := r.copyOwn(ctx); err != nil {
		return err
	}
	if err := r.sweep(ctx); err != nil {
		return err
	}
	for _, account := range accounts {
		entries, err := r.entryOf(ctx, account)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			err := r.run(ctx, func(b valkey.Builder) valkey.Commands {
				return valkey.Commands{b.Hdel().Key(r.claims).Field("a"+account, "d"+string(entry.Device[:])).Build()}
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
