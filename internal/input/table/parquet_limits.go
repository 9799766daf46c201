package table

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"github.com/brisk/brisk/internal/input/source"
)

// The Parquet library allocates whatever a file asks for, and a few bytes can ask for gigabytes: by a stated size, by
// compression, or by an encoding that repeats values. So a file is measured before the library reads it. AdmitParquet
// walks the footer, and measureColumns unpacks each page into a bounded buffer and counts what its encodings will
// produce. Neither trusts a size that it has not checked against the content.

const (
	// rowsAtOnce are read together from an archive, and keep their pages in memory.
	rowsAtOnce = 256
	// usualPagesBytes is allowed in a file of any size. DuckDB ends a page at 100 MB, and most writers at 1 MB.
	usualPagesBytes = 128 << 20
	// receivedPagesBytes is the most that a server allows, however large the file.
	receivedPagesBytes = 512 << 20
)

// receivedParquet bounds the Parquet files that a server reads at once, since the size of one says little of its
// memory.
var receivedParquet = make(chan struct{}, 2)

const unpackLimit = "past the limit of 128 MiB and 32 times the file's size, or on a server of 512 MiB"

var errOversizedColumn = errors.New("has pages or lists that unpack " + unpackLimit +
	"; write smaller pages and row groups, or save the table as CSV")

func errLongValues(column string) error {
	return fmt.Errorf("column %q has values past the limit of 1 MiB for a row; leave it out", column)
}

// parquetRoom returns how much of a file may be unpacked at one time.
func parquetRoom(file *source.File) int64 {
	room := usualPagesBytes + 32*file.PackedSize()
	if file.IsReceived() {
		return min(room, receivedPagesBytes)
	}
	return room
}

// measuringWorkers is 1 on a server, where each would take the file's whole room.
func measuringWorkers(file *source.File) int {
	if file.IsReceived() {
		return 1
	}
	return min(runtime.GOMAXPROCS(0), 4)
}

// AdmitParquet must pass before the library opens a file. On a server it waits for the file's turn, which done ends.
func AdmitParquet(file *source.File) (done func(), err error) {
	done = func() {}
	if file.IsReceived() {
		select {
		case receivedParquet <- struct{}{}:
			done = func() { <-receivedParquet }
		case <-file.Context().Done():
			return nil, file.Context().Err()
		}
	}
	if err := checkFooter(file.Stored(), parquetRoom(file)); err != nil {
		done()
		return nil, err
	}
	return done, nil
}

// CheckParquet refuses a file whose columns cannot all be read within the limit. Each worker takes a row group.
func CheckParquet(file *source.File, opened *parquet.File, workers int) error {
	isOversized, err := measureColumns(file, opened, workers)
	if err != nil {
		return err
	}
	if column := slices.Index(isOversized, true); column >= 0 {
		return fmt.Errorf("column %q %w", columnName(opened.Schema().Columns()[column]), errOversizedColumn)
	}
	return nil
}

// measureColumns marks the columns to leave unread, the largest first, so that the others fit the limit.
func measureColumns(file *source.File, opened *parquet.File, workers int) (isOversized []bool, _ error) {
	columns := leavesOf(nil, opened.Root())
	groups := opened.Metadata().RowGroups
	room := parquetRoom(file)
	if err := checkChunkPlaces(groups, opened.Size()); err != nil {
		return nil, damaged("Parquet file", err)
	}
	sizes := make([][]int64, len(groups))
	meters := make(chan *pageMeter, workers)
	for range workers {
		meters <- &pageMeter{file: file.Stored(), room: room}
	}
	measuring, ctx := errgroup.WithContext(file.Context())
	for i := 0; i < len(groups) && ctx.Err() == nil; i++ {
		meter := <-meters
		measuring.Go(func() (err error) {
			defer func() { meters <- meter }()
			sizes[i], err = meter.measureGroup(&groups[i], columns)
			return err
		})
	}
	if err := measuring.Wait(); err != nil {
		return nil, err
	}
	if err := file.Context().Err(); err != nil {
		return nil, err
	}
	isOversized = make([]bool, len(columns))
	for _, group := range sizes {
		markLargest(isOversized, group, room)
	}
	return isOversized, nil
}

// markLargest marks columns until the sizes of the others fit the room.
func markLargest(isMarked []bool, sizes []int64, room int64) {
	var unmarked []int
	for column, size := range sizes {
		if !isMarked[column] {
			unmarked = append(unmarked, column)
			room -= size
		}
	}
	if room >= 0 {
		return
	}
	slices.SortStableFunc(unmarked, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	for ; room < 0; unmarked = unmarked[1:] {
		isMarked[unmarked[0]] = true
		room += sizes[unmarked[0]]
	}
}

func leavesOf(leaves []*parquet.Column, column *parquet.Column) []*parquet.Column {
	if column.Leaf() {
		return append(leaves, column)
	}
	for _, child := range column.Columns() {
		leaves = leavesOf(leaves, child)
	}
	return leaves
}

// checkChunkPlaces keeps any number of row groups from standing for the same bytes.
func checkChunkPlaces(groups []format.RowGroup, fileSize int64) error {
	left := fileSize
	for i := range groups {
		for j := range groups[i].Columns {
			size := groups[i].Columns[j].MetaData.TotalCompressedSize
			if size < 0 || size > left {
				return errors.New("its row groups are larger than the file")
			}
			left -= size
		}
	}
	return nil
}
