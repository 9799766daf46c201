package storage

import (
	"fmt"
	"slices"
)

// The folders of a data folder, and of object storage.
const (
	StateFolder       = "state"
	CatalogFolder     = "catalog"
	RunsFolder        = "runs"
	ScoresFolder      = "handovers"
	ArchiveFolder     = "archive"
	HourlyFolder      = "sales_hourly"
	NonExpiringFolder = "lasting"
)

// TablePrefix begins the name of each of Brisk's Parquet files.
const TablePrefix = "brisk-"

// The folders that are opened together as one Blobs.
var (
	// ShardFolders have a shard's checkpoint. A cluster keeps them once for each shard.
	ShardFolders = []string{StateFolder}
	// SharedFolders have what all servers of a cluster read.
	SharedFolders = []string{CatalogFolder, RunsFolder}
	// ScoresFolders carry partial scores from a cluster's shards to its coordinator.
	ScoresFolders = []string{ScoresFolder}
	// TableFolders have the Parquet files, which other programs read too.
	TableFolders = []string{ArchiveFolder, HourlyFolder, NonExpiringFolder}
	// OwnFolders are all of a single server's that only Brisk reads.
	OwnFolders = slices.Concat(ShardFolders, SharedFolders)
	// Folders are all of a single server's.
	Folders = slices.Concat(OwnFolders, TableFolders)
)

// PartitionOf returns the name of a shard's own folder within each table.
func PartitionOf(shard int) string { return fmt.Sprint("shard=", shard) }

// TableFoldersOf returns a shard's share of TableFolders.
func TableFoldersOf(shard int) []string {
	var folders []string
	for _, folder := range TableFolders {
		folders = append(folders, folder+"/"+PartitionOf(shard))
	}
	return folders
}

// CatalogRecord names the one record whose change may take many minutes.
const CatalogRecord = "catalog"

// Stores are all that a single server, or one shard of a cluster, keeps its best-seller data in.
type Stores struct {
	Log     Log
	Records Records
	// Blobs has OwnFolders, or a shard's ShardFolders.
	Blobs Blobs
	// Tables has TableFolders, or a shard's share of them.
	Tables Blobs
}
