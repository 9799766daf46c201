package blob

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/archivefile"
)

const (
	extension  = ".brisk"
	unfinished = ".unfinished"
)

// isTable tells a file that other programs read, and that so keeps its own name.
func isTable(name string) bool { return strings.HasSuffix(name, archivefile.Extension) }

// isPartition tells a folder such as date=2026-01-31.
func isPartition(folder string) bool { return strings.Contains(path.Base(folder), "=") }

func fileOf(name string) string {
	if isTable(name) {
		return name
	}
	return name + extension
}

// unfinishedOf hides a table's file, since Spark reads every other one in a folder.
func unfinishedOf(file string) string {
	if isTable(file) {
		return filepath.Join(filepath.Dir(file), "."+filepath.Base(file)+unfinished)
	}
	return file + unfinished
}

// nameOf is the reverse of both. A Parquet file that someone has put beside Brisk's is not ours.
func nameOf(file string) (name string, isOurs bool) {
	folder, base := path.Split(strings.TrimSuffix(file, unfinished))
	base = strings.TrimPrefix(base, ".")
	if isTable(base) {
		return folder + base, strings.HasPrefix(base, storage.TablePrefix)
	}
	name, isOurs = strings.CutSuffix(strings.TrimSuffix(file, unfinished), extension)
	return name, isOurs && strings.Count(name, "/") == 1
}

// isOwnFile tells Brisk's files, in any area, from those of other programs that share the bucket.
func isOwnFile(key string) bool {
	return strings.HasSuffix(key, extension) || isTable(key) && strings.HasPrefix(path.Base(key), storage.TablePrefix)
}
