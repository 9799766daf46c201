package typed

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
)

// IDHeader is the header in which a producer may name the schema, in place of the start of the value.
const IDHeader = "__value_schema_id"

// frame is a message's body, and the id or GUID of its schema.
type frame struct {
	id string
	// body begins with the message indexes if it is Protobuf.
	body []byte
}

// The first byte says whether an id or a GUID follows.
const (
	idMark, idEnd     = 0, 5
	guidMark, guidEnd = 1, 1 + uuidBytes
)

// frameOf returns one without an id for a message that names no schema, and for a tombstone.
func frameOf(value, header []byte) (frame, error) {
	switch {
	case len(value) == 0:
		return frame{}, nil
	case len(header) >= guidEnd && header[0] == guidMark:
		return frame{uuidOf(header[1:guidEnd]), join(header[guidEnd:], value)}, nil
	case idOf(header) != "":
		return frame{idOf(header), join(header[idEnd:], value)}, nil
	case len(header) > 0:
		return frame{}, errors.New("the header " + IDHeader + " holds no schema's id or GUID")
	case idOf(value) != "":
		return frame{idOf(value), value[idEnd:]}, nil
	}
	return frame{}, nil
}

// idOf returns "" unless the data begins with an id that a registry could have given.
func idOf(data []byte) string {
	if len(data) < idEnd || data[0] != idMark {
		return ""
	}
	id := int32(binary.BigEndian.Uint32(data[1:]))
	isUTF16 := (data[1] == '{' || data[1] == '[') && data[2] == 0 && data[4] == 0
	if id <= 0 || isUTF16 {
		return ""
	}
	return strconv.Itoa(int(id))
}

func join(indexes, value []byte) []byte {
	if len(indexes) == 0 {
		return value
	}
	return append(indexes[:len(indexes):len(indexes)], value...)
}

const uuidBytes = 16

func uuidOf(b []byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
