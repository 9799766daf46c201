package table

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/xuri/excelize/v2"
)

// markup follows a sheet's XML row by row, for what it says of cells besides their values.
type markup struct {
	stream  io.ReadCloser
	decoder *xml.Decoder
	// row is the one whose start was read last.
	row int
	// merged lists by first row the cells that are merged downwards.
	merged map[int][]mergedCell
}

type cellMarkup struct {
	column, style          int
	isNumber, isUncomputed bool
}

func openMarkup(archive *zip.Reader, sheet string, withMerged bool) (*markup, error) {
	name, err := sheetMember(archive, sheet)
	if err != nil {
		return nil, err
	}
	m := &markup{merged: map[int][]mergedCell{}}
	if withMerged {
		if err := m.findMerged(archive, name); err != nil {
			return nil, err
		}
	}
	m.stream, err = openMember(archive, name)
	if err != nil {
		return nil, err
	}
	m.decoder = xml.NewDecoder(m.stream)
	return m, nil
}

func (m *markup) close() { m.stream.Close() }

// nameOf allows for any letter case, and either slash.
func nameOf(member *zip.File) string {
	return strings.ToLower(strings.ReplaceAll(member.Name, `\`, "/"))
}

// openMember finds a member by the end of its name.
func openMember(archive *zip.Reader, name string) (io.ReadCloser, error) {
	for _, member := range archive.File {
		if strings.HasSuffix("/"+nameOf(member), strings.ToLower(path.Join("/", name))) {
			return member.Open()
		}
	}
	return nil, fmt.Errorf("it lacks %s", name)
}

// sheetMember returns the name of the member that holds a sheet.
func sheetMember(archive *zip.Reader, sheet string) (string, error) {
	var index struct {
		Sheets []struct {
			Name string `xml:"name,attr"`
			ID   string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
		Links []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	for _, name := range []string{"workbook.xml", "workbook.xml.rels"} {
		stream, err := openMember(archive, name)
		if err != nil {
			return "", err
		}
		err = xml.NewDecoder(stream).Decode(&index)
		stream.Close()
		if err != nil {
			return "", err
		}
	}
	for _, listed := range index.Sheets {
		for _, link := range index.Links {
			if listed.Name == sheet && link.ID == listed.ID {
				return link.Target, nil
			}
		}
	}
	return "", fmt.Errorf("it lacks the sheet %q", sheet)
}

var mergeTag = regexp.MustCompile(`mergeCell\s+ref=["']([A-Z]+\d+):([A-Z]+\d+)`)

// findMerged scans for the merged cells, which a sheet lists after its rows.
func (m *markup) findMerged(archive *zip.Reader, name string) error {
	stream, err := openMember(archive, name)
	if err != nil {
		return err
	}
	defer stream.Close()
	for tags := bufio.NewReader(stream); ; {
		tag, err := tags.ReadSlice('<')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		if !bytes.Contains(tag[:min(len(tag), 20)], []byte("mergeCell ")) {
			continue
		}
		if corners := mergeTag.FindSubmatch(tag); corners != nil {
			column, first, firstErr := excelize.CellNameToCoordinates(string(corners[1]))
			_, last, lastErr := excelize.CellNameToCoordinates(string(corners[2]))
			if firstErr == nil && lastErr == nil && last > first {
				m.merged[first] = append(m.merged[first], mergedCell{column: column - 1, lastRow: last})
			}
		}
	}
}

// eachCell visits the cells of a row. Rows must be asked for in order.
func (m *markup) eachCell(row int, visit func(cellMarkup)) error {
	c := cellMarkup{column: -1}
	for m.row <= row {
		token, err := m.decoder.RawToken()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch tag := token.(type) {
		case xml.StartElement:
			switch tag.Name.Local {
			case "row":
				m.row = atoiOr(attribute(tag, "r"), m.row+1)
				c.column = -1
			case "c":
				c = cellOf(tag, c.column+1)
			case "f":
				c.isUncomputed = c.isNumber // A formula that gives empty text says so in its type.
			case "v":
				next, _ := m.decoder.RawToken()
				if c.isUncomputed {
					_, hasValue := next.(xml.CharData)
					c.isUncomputed = !hasValue
				}
			}
		case xml.EndElement:
			if tag.Name.Local == "c" && m.row == row && c.column >= 0 && c.column < MaxColumns {
				visit(c)
			}
		}
	}
	return nil
}

func cellOf(tag xml.StartElement, column int) cellMarkup {
	if named, _, err := excelize.CellNameToCoordinates(attribute(tag, "r")); err == nil {
		column = named - 1
	}
	kind := attribute(tag, "t")
	return cellMarkup{column: column, style: atoiOr(attribute(tag, "s"), 0), isNumber: kind == "" || kind == "n"}
}

func attribute(tag xml.StartElement, name string) string {
	for _, a := range tag.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
