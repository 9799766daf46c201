package source

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input"
)

var (
	jsonExtensions = []string{".json", ".jsonl", ".ndjson"}
	// .xls and .ods are listed so that they get their advice and are not passed over.
	tableExtensions = []string{".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".zip"}
)

const dataFileNames = "these end in .csv, .tsv, .txt, .xlsx, .json, .jsonl or .parquet, with or without .gz or .zst"

// Expand replaces each folder among paths with the data files below it, in order of name.
// It leaves out hidden files and those in except, and returns as skipped the files of other kinds.
func Expand(paths, except []string) (files, skipped []string, _ error) {
	found := folderWalk{except: except}
	for _, path := range paths {
		if info, err := os.Stat(path); path == Stdin || err != nil || !info.IsDir() {
			found.files = append(found.files, path) // Open reports what is wrong with it.
			continue
		}
		if err := found.walk(path); err != nil {
			return nil, nil, err
		}
	}
	return found.files, found.skipped, nil
}

// folderWalk collects the files below some folders.
type folderWalk struct {
	except  []string
	files   []string
	skipped []string
}

func (w *folderWalk) walk(folder string) error {
	before := len(w.files)
	// The separator makes the walk enter a link to a folder.
	root := filepath.Clean(folder) + string(filepath.Separator)
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		return w.visit(path, entry)
	})
	if err != nil {
		return err
	}
	if len(w.files) == before {
		return input.InFile(folder, errors.New("the folder has no order file; "+dataFileNames))
	}
	return nil
}

var errDeltaTable = errors.New("is a Delta Lake table, whose files still hold rows that were changed or deleted; " +
	"write the table out as plain Parquet")

func (w *folderWalk) visit(path string, entry fs.DirEntry) error {
	name := entry.Name()
	switch {
	case name == deltaLog && hasDeltaRemovals(path):
		return input.InFile(filepath.Dir(path), errDeltaTable)
	case isHidden(name) && entry.IsDir():
		return filepath.SkipDir
	case entry.IsDir() || isAmong(path, w.except):
	case isHidden(name):
		// A person may have begun a file's name with an underscore, and should learn that it was not read.
		if name[0] == '_' && isDataFile(path) {
			w.skipped = append(w.skipped, path)
		}
	case isDataFile(path):
		w.files = append(w.files, path)
	default:
		w.skipped = append(w.skipped, path)
	}
	return nil
}

func isDataFile(name string) bool {
	kind := extension(name)
	return slices.Contains(tableExtensions, kind) || slices.Contains(jsonExtensions, kind)
}

// isHidden also covers Excel's lock files, a Mac's __MACOSX, and what Spark keeps beside its data,
// such as _SUCCESS and _temporary. As in Spark, a partition's folder may begin with an underscore.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") ||
		strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
}

const deltaLog = "_delta_log"

// hasDeltaRemovals reports whether a Delta table's log has retired any data file, or may have before a checkpoint.
func hasDeltaRemovals(folder string) bool {
	entries, _ := os.ReadDir(folder) // A log that cannot be read is skipped like any hidden folder.
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		if filepath.Ext(entry.Name()) != ".json" {
			return strings.Contains(entry.Name(), "checkpoint")
		}
		commit, _ := os.ReadFile(filepath.Join(folder, entry.Name()))
		return bytes.Contains(commit, []byte(`{"remove":`))
	})
}

func isAmong(path string, others []string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(others, func(other string) bool {
		otherInfo, err := os.Stat(other)
		return err == nil && os.SameFile(info, otherInfo)
	})
}
