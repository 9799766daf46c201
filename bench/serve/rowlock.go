//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

// startPostgres returns the URL of a new server with the usual settings.
func (b *bench) startPostgres() (string, error) {
	data := filepath.Join(b.folder, "postgres")
	address, err := freeAddress()
	if err = errors.Join(err, os.Mkdir(data, 0o700)); err != nil {
		return "", err
	}
	// PostgreSQL refuses to run as root.
	var asUser []string
	if os.Geteuid() == 0 {
		asUser = []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}
		err = os.Chown(data, 65534, 65534)
	}
	if err == nil {
		_, err = output(append(asUser, filepath.Join(b.postgres, "initdb"), "-U", "shop", "-A", "trust", data)...)
	}
	if _, port, _ := net.SplitHostPort(address); err == nil {
		_, err = b.start(address,
			append(asUser, filepath.Join(b.postgres, "postgres"), "-D", data, "-h", "127.0.0.1", "-p", port, "-k", "")...)
	}
	time.Sleep(time.Second) // it listens before it is ready
	return "postgres://shop@" + address + "/postgres", err
}

// rowLockRate returns the rates at which the usual design answers shoppers. It has both cores, and no HTTP in front.
func (b *bench) rowLockRate() ([]float64, error) {
	defer b.stopAll()
	url, err := b.startPostgres()
	if err != nil {
		return nil, err
	}
	return b.alternate("shoppers/s", []string{"PostgreSQL, 4 connections", "PostgreSQL, 64 connections"},
		func(i int) (float64, error) { return sellByRowLock(url, []int{4, 64}[i]) })
}

// sellByRowLock times the first shoppers of the drop, of whom nine in ten hear "sold out".
func sellByRowLock(url string, count int) (_ float64, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	connections := make([]*pgx.Conn, count)
	for i := range connections {
		connections[i], err = pgx.Connect(ctx, url)
		if err != nil {
			return 0, err
		}
		defer connections[i].Close(ctx) //nolint:errcheck // all is committed
	}
	_, err = connections[0].Exec(ctx,
		fmt.Sprintf(`DROP TABLE IF EXISTS items, holds; CREATE TABLE holds (user_id bigint PRIMARY KEY, expires_at timestamptz);
		CREATE TABLE items (sku text PRIMARY KEY, available int); INSERT INTO items VALUES ('us-9', %d)`, dropUnits))
	if err != nil {
		return 0, err
	}
	var shoppers atomic.Int64
	var sellers errgroup.Group
	start := time.Now()
	for _, connection := range connections {
		sellers.Go(func() (err error) {
			for available := 0; shoppers.Load() < 10*dropUnits && err == nil; {
				err = pgx.BeginFunc(ctx, connection, func(tx pgx.Tx) error {
					shopper := shoppers.Add(1)
					if err := tx.QueryRow(ctx,
						"SELECT available FROM items WHERE sku = 'us-9' FOR UPDATE").Scan(&available); err != nil ||
						available == 0 {
						return err
					}
					_, err := tx.Exec(ctx, "WITH taken AS (UPDATE items SET available = available - 1 WHERE sku = 'us-9') "+
						"INSERT INTO holds VALUES ($1, now() + '5 minutes')", shopper)
					return err
				})
			}
			return err
		})
	}
	err = sellers.Wait()
	return float64(shoppers.Load()) / time.Since(start).Seconds(), err
}
