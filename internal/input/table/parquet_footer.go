package table

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/brisk/brisk/internal/input/source"
)

const (
	// maxNesting bounds Thrift's structures and a schema's groups, which the library follows by recursion.
	maxNesting = 64
	// These are about what an element of a Thrift list takes once decoded, though it may be stored in one byte.
	decodedStructBytes = 512
	decodedValueBytes  = 16
)

var (
	errOversizedFooter = errors.New("its metadata unpacks " + unpackLimit + "; write fewer and larger row groups")
	errDeepNesting     = errors.New("it is nested past the limit of 64 levels")
	errLongNames       = errors.New("the names of the columns are past the limit of 1 MiB for a row")
)

// checkFooter refuses metadata that would take more than room once it is decoded.
func checkFooter(file *io.SectionReader, room int64) (err error) {
	defer refuseDamage("Parquet file", &err)
	// A file ends with its metadata, the length of that, and the format's name.
	var end [8]byte
	if _, err := file.ReadAt(end[:], file.Size()-8); err != nil {
		return damaged("Parquet file", err)
	}
	length := int64(binary.LittleEndian.Uint32(end[:]))
	if string(end[4:]) != "PAR1" || length > file.Size()-8 {
		return damaged("Parquet file", "it does not end with its metadata")
	}
	// The library keeps two copies.
	room -= 2 * length
	if room < 0 {
		return errOversizedFooter
	}
	footer := make([]byte, length)
	if _, err := file.ReadAt(footer, file.Size()-8-length); err != nil {
		return damaged("Parquet file", err)
	}
	var protocol thrift.CompactProtocol
	walk := thriftWalk{Reader: protocol.NewReaderFromBytes(footer), room: room}
	err = walk.skip(thrift.STRUCT, 0)
	if errors.Is(err, errOversizedFooter) {
		return err
	}
	if err != nil {
		return damaged("Parquet file", err)
	}
	var metadata struct {
		Schema []format.SchemaElement `thrift:"2,required"`
	}
	if err := thrift.NewDecoder(protocol.NewReaderFromBytes(footer)).Decode(&metadata); err != nil {
		return damaged("Parquet file", err)
	}
	return checkSchema(metadata.Schema)
}

// checkSchema bounds the columns and their paths, each of which repeats the names of its groups.
func checkSchema(elements []format.SchemaElement) error {
	type group struct{ childrenLeft, pathBytes int }
	var open []group
	columns, nameBytes := 0, 0
	for i := range elements {
		pathBytes := 0
		if len(open) > 0 {
			parent := &open[len(open)-1]
			parent.childrenLeft--
			pathBytes = parent.pathBytes + len(elements[i].Name) + 1
		}
		if children := int(elements[i].NumChildren.V); children > 0 {
			open = append(open, group{childrenLeft: children, pathBytes: pathBytes})
		} else {
			columns++
			nameBytes += pathBytes
		}
		for len(open) > 0 && open[len(open)-1].childrenLeft == 0 {
			open = open[:len(open)-1]
		}
		switch {
		case len(open) > maxNesting:
			return errDeepNesting
		case columns > MaxColumns:
			return errManyColumns
		case nameBytes > source.MaxRowBytes:
			return errLongNames
		}
	}
	return nil
}

// thriftWalk passes over Thrift's values without keeping them, and takes from room what their lists would need.
type thriftWalk struct {
	thrift.Reader
	room int64
}

func (w *thriftWalk) skip(kind thrift.Type, depth int) (err error) {
	if depth > maxNesting {
		return errDeepNesting
	}
	switch kind {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = w.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = w.ReadInt64()
	case thrift.DOUBLE:
		_, err = w.ReadFloat64()
	case thrift.BINARY:
		_, err = w.ReadBytes()
	case thrift.LIST, thrift.SET:
		err = w.skipList(depth + 1)
	case thrift.STRUCT:
		err = w.skipStruct(depth + 1)
	default:
		err = errors.New("its metadata has a value of an unknown type")
	}
	return err
}

func (w *thriftWalk) skipList(depth int) error {
	list, err := w.ReadList()
	if err != nil {
		return err
	}
	each := int64(decodedValueBytes)
	if list.Type == thrift.STRUCT {
		each = decodedStructBytes
	}
	w.room -= each * int64(list.Size)
	if w.room < 0 {
		return errOversizedFooter
	}
	for range list.Size {
		if err := w.skip(list.Type, depth); err != nil {
			return err
		}
	}
	return nil
}

func (w *thriftWalk) skipStruct(depth int) error {
	for {
		field, err := w.ReadField()
		if err != nil || field.Type == thrift.STOP {
			return err
		}
		// A field's type holds all of a boolean.
		if field.Type == thrift.TRUE || field.Type == thrift.FALSE {
			continue
		}
		if err := w.skip(field.Type, depth); err != nil {
			return err
		}
	}
}
