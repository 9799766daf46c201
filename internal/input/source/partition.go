package source

import (
	"net/url"
	"slices"
	"strings"
)

// nullPartition is the folder name that Hive, Spark and Arrow give to rows without a value.
const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// PartitionColumn is a column that Spark or Arrow has moved out of a file, into the name of its folder.
type PartitionColumn struct{ Name, Value string }

// partitionOf returns the columns that the last folders of a path name as key=value, outermost first.
// The path has forward slashes.
func partitionOf(folder string) (columns []PartitionColumn) {
	for _, step := range slices.Backward(strings.Split(folder, "/")) {
		name, value, isPartition := strings.Cut(step, "=")
		if !isPartition || name == "" {
			break
		}
		if value == nullPartition {
			value = ""
		}
		columns = append(columns, PartitionColumn{Name: unescaped(name), Value: unescaped(value)})
	}
	slices.Reverse(columns)
	return columns
}

// unescaped keeps a percent sign that begins no escape, as Hive does.
func unescaped(text string) string {
	plain, err := url.PathUnescape(text)
	if err != nil {
		return text
	}
	return plain
}
