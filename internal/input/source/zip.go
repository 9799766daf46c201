package source

import (
	"archive/zip"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/input"
)

// maxZIPEntries bounds the files in a ZIP. MaxUnpackedBytes bounds their content.
const maxZIPEntries = 10_000

// zipContent is the files in a ZIP.
type zipContent struct {
	// tables holds the data files, in order of name.
	tables []*zip.File
	// skipped holds the names of the other files that are not hidden.
	skipped []string
	// size is that of the tables, unpacked. Package zip fails on a file that is longer than it says.
	size int64
	// encoding is the name that the user gave for the tables' text.
	encoding string
}

// identifyZIP tells a ZIP of tables from a workbook, which is a ZIP too.
func (f *File) identifyZIP(encoding string) error {
	archive, err := zip.NewReader(f.Stored(), f.size)
	if err != nil {
		return input.Errorf("the ZIP or workbook is damaged or cut short (%v); fetch or %v", err, input.Again)
	}
	if slices.ContainsFunc(archive.File, isSpreadsheetPart) {
		f.Format = XLSX
		return nil
	}
	if len(archive.File) > maxZIPEntries {
		return errors.New("the ZIP has more than the limit of 10,000 files; unpack it, and name the folder")
	}
	f.Format = ZIP
	f.zip = &zipContent{encoding: encoding}
	for _, entry := range archive.File {
		f.zip.add(entry)
	}
	slices.SortFunc(f.zip.tables, func(a, b *zip.File) int { return strings.Compare(a.Name, b.Name) })
	if len(f.zip.tables) == 0 {
		return errors.New("the ZIP has no table; " + dataFileNames)
	}
	if f.zip.size > MaxUnpackedBytes {
		return errors.New("the ZIP unpacks to more than the limit of 4 GiB; unpack it, and name the folder")
	}
	return nil
}

// isSpreadsheetPart also knows the spreadsheets that are not XLSX, so that they get their advice.
func isSpreadsheetPart(entry *zip.File) bool {
	name := strings.ToLower(entry.Name)
	return name == "content.xml" || strings.HasSuffix(name, "workbook.xml") ||
		strings.HasSuffix(name, "workbook.bin") || strings.HasSuffix(name, ".iwa")
}

// entryPath allows for the tools on Windows that write backslashes, and for a leading "./".
func entryPath(entry *zip.File) string { return path.Clean(strings.ReplaceAll(entry.Name, `\`, "/")) }

func (z *zipContent) add(entry *zip.File) {
	name := entryPath(entry)
	switch {
	case entry.FileInfo().IsDir() || slices.ContainsFunc(strings.Split(name, "/"), isHidden):
	case isDataFile(name):
		z.tables = append(z.tables, entry)
		z.size += int64(min(entry.UncompressedSize64, MaxUnpackedBytes+1))
	default:
		z.skipped = append(z.skipped, name)
	}
}

// Tables returns the number of tables that Table can open: those in a ZIP, and 0 for any other file.
func (f *File) Tables() int {
	if f.zip == nil {
		return 0
	}
	return len(f.zip.tables)
}

// TablesSize returns the size of a ZIP's tables, unpacked.
func (f *File) TablesSize() int64 { return f.zip.size }

// Skipped returns the names of a ZIP's files that are no tables.
func (f *File) Skipped() []string { return f.zip.skipped }

// Table unpacks and opens one of a ZIP's tables. The caller closes it.
// A caller that relies on TablesSize must refuse a table that is compressed once more, with gzip or zstd.
func (f *File) Table(index int, mayBeCompressed bool) (*File, error) {
	entry := f.zip.tables[index]
	name := entryPath(entry)
	inner := &File{
		Name:       f.Name + "/" + strings.ToValidUTF8(name, "?"),
		Partition:  partitionOf(path.Dir(name)),
		ctx:        f.ctx,
		packedSize: int64(min(entry.CompressedSize64, uint64(f.PackedSize()))),
	}
	if err := inner.openEntry(entry, f.zip.encoding, mayBeCompressed); err != nil {
		return nil, inner.abandon(err)
	}
	return inner, nil
}

func (f *File) openEntry(entry *zip.File, encoding string, mayBeCompressed bool) error {
	if err := f.unpackEntry(entry); err != nil {
		return err
	}
	if !mayBeCompressed {
		if err := f.checkUncompressed(); err != nil {
			return err
		}
	}
	if err := f.identify(encoding); err != nil {
		return err
	}
	if f.Format == ZIP {
		return errors.New("is a ZIP inside a ZIP; unpack the outer one")
	}
	return nil
}

func (f *File) unpackEntry(entry *zip.File) error {
	const encryptedFlag = 1
	if entry.Flags&encryptedFlag != 0 {
		return errors.New("has a password; unpack the ZIP first")
	}
	stream, err := entry.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return errors.New("is packed with a method other than Deflate; unpack the ZIP first")
	}
	if err != nil {
		return damaged(err)
	}
	defer stream.Close()
	return f.spool(unpacking{ReadCloser: stream})
}

func (f *File) checkUncompressed() error {
	head, err := readHead(f.unpacked)
	if err == nil && Unpacker(head) != nil {
		return errors.New("is packed twice; pack it once, or send it with brisk import")
	}
	return err
}

// onlyTable replaces a ZIP with its one table, and returns any other file as it is.
func (f *File) onlyTable() (*File, error) {
	if f.Format != ZIP {
		return f, nil
	}
	defer f.Close()
	if tables := f.zip.tables; len(tables) > 1 {
		const problem = "the ZIP has %d tables, such as %q and %q, where one is needed; unpack it, and use the right one"
		return nil, input.InFile(f.Name, fmt.Errorf(problem, len(tables), tables[0].Name, tables[1].Name))
	}
	return f.Table(0, true)
}
