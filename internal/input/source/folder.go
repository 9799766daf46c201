package source

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	jsonExtensions = []string{".json", ".jsonl", ".ndjson"}
	// .xls and .ods are listed so that they get their advice and are not passed over.
	tableExtensions = []string{".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".zip"}
)

const dataFileNames = "these end in .csv, .tsv, .txt, .xlsx, .json, .jsonl or .parquet, with or without .gz or .zst"

// Expand replaces each folder among paths with the data files below it, in
// order of name. It leaves out hidden files and those in except, and returns
// as skipped the files of other kinds.
func Expand(paths, except []string) (files, skipped []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); path == Stdin || err != nil || !info.IsDir() {
			files = append(files, path) // Open reports what is wrong with it
			continue
		}
		before := len(files)
		// The separator makes the walk enter a link to a folder.
		root := filepath.Clean(path) + string(filepath.Separator)
		err := filepath.WalkDir(root, func(found string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || found == root:
				return err
			case entry.Name() == deltaLog && hasDeltaRemovals(found):
				return fmt.Errorf("%s: is a Delta Lake table, whose files still hold rows that were changed or deleted; "+
					"write the table out as plain Parquet", filepath.Dir(found))
			case isHidden(entry.Name()) && entry.IsDir():
				return filepath.SkipDir
			// A person may have named a file so, and should learn that it was not read.
			case isHidden(entry.Name()) && entry.Name()[0] == '_' && isDataFile(found) && !isAmong(found, except):
				skipped = append(skipped, found)
			case isHidden(entry.Name()) || entry.IsDir() || isAmong(found, except):
			case isDataFile(found):
				files = append(files, found)
			default:
				skipped = append(skipped, found)
			}
			return nil
		})
		if err != nil {
			return nil, nil, err
		}
		if len(files) == before {
			return nil, nil, fmt.Errorf("%s: the folder has no order file; %s", path, dataFileNames)
		}
	}
	return files, skipped, nil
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
	entries, _ := os.ReadDir(folder) // a log that cannot be read is skipped like any hidden folder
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
