package typed

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"
)

var (
	errCutShort  = errors.New("it ends too early")
	errMalformed = errors.New("its bytes do not fit the schema")
)

// avroReader writes Avro's binary encoding as JSON. After its first fault it reads only zeros.
type avroReader struct {
	*writer
	rest  []byte
	fault error
}

func (t *avroType) decode(w *writer, body []byte) error {
	r := &avroReader{writer: w, rest: body}
	r.event(t, r.branch(t), 0)
	if len(r.rest) > 0 {
		r.fail(errors.New("bytes follow its end"))
	}
	r.fail(w.checkLimits(0))
	return r.fault
}

// fail takes nil.
func (r *avroReader) fail(fault error) {
	if fault != nil && r.fault == nil {
		r.fault, r.rest = fault, nil
	}
}

func (r *avroReader) long() int64 {
	number, size := binary.Varint(r.rest)
	if size <= 0 {
		r.fail(errCutShort)
		return 0
	}
	r.rest = r.rest[size:]
	return number
}

// take returns eight zeros after a fault, which is enough for any number.
func (r *avroReader) take(size int64) []byte {
	if size < 0 || size > int64(len(r.rest)) {
		r.fail(errCutShort)
		return make([]byte, 8)
	}
	data := r.rest[:size]
	r.rest = r.rest[size:]
	return data
}

func (r *avroReader) bytes() []byte { return r.take(r.long()) }

// choose reads which of some symbols or branches follows.
func choose[T any](r *avroReader, choices []T, otherwise T) T {
	index := r.long()
	if index < 0 || index >= int64(len(choices)) {
		r.fail(errMalformed)
		return otherwise
	}
	return choices[index]
}

var avroNull = &avroType{kind: "null"}

// branch returns the type of the next value, which for a union is one of its branches.
func (r *avroReader) branch(t *avroType) *avroType {
	if t.kind != "union" {
		return t
	}
	return choose(r, t.parts, avroNull)
}

// event writes a value that is an event or a list of them, and notes the types. declared may be a union.
func (r *avroReader) event(declared, t *avroType, depth int) {
	if t.kind != "array" {
		if t.kind == "record" {
			r.takeType(t.name, declared.recordNames())
		}
		r.value(t, depth)
		return
	}
	r.ElementTypes = nil
	choices := t.parts[0].recordNames()
	r.raw("[")
	r.blocks(func() {
		element := r.branch(t.parts[0])
		r.ElementTypes = append(r.ElementTypes, r.typeOf(element.name, choices))
		r.separate()
		r.value(element, depth+1)
	})
	r.raw("]")
}

func (r *avroReader) value(t *avroType, depth int) {
	r.fail(r.checkLimits(depth))
	if r.fault != nil {
		return
	}
	switch t = r.branch(t); t.kind {
	case "null":
		r.raw("null")
	case "boolean":
		r.raw(strconv.FormatBool(r.take(1)[0] != 0))
	case "int", "long":
		r.integer(r.long(), t.logical)
	case "float":
		r.float(float64(math.Float32frombits(binary.LittleEndian.Uint32(r.take(4)))), 32)
	case "double":
		r.float(math.Float64frombits(binary.LittleEndian.Uint64(r.take(8))), 64)
	case "string":
		r.string(string(r.bytes()), t.logical)
	case "bytes":
		r.blob(t, r.bytes())
	case "fixed":
		r.blob(t, r.take(int64(t.size)))
	case "enum":
		r.text(choose(r, t.labels, ""))
	case "array":
		r.raw("[")
		r.blocks(func() {
			r.separate()
			r.value(t.parts[0], depth+1)
		})
		r.raw("]")
	case "map":
		r.raw("{")
		r.blocks(func() {
			r.key(string(r.bytes()))
			r.value(t.parts[0], depth+1)
		})
		r.raw("}")
	case "record":
		r.record(t, depth)
	}
}

func (r *avroReader) blob(t *avroType, data []byte) {
	switch {
	case t.logical == "decimal":
		r.fail(r.decimal(data, t.scale))
	case t.logical == "uuid" && len(data) == uuidBytes:
		r.text(uuidOf(data))
	default:
		r.binary(data)
	}
}

// blocks calls read for each element of an array or a map.
func (r *avroReader) blocks(read func()) {
	for count := r.long(); count != 0; count = r.long() {
		// A negative count is followed by the block's size in bytes.
		if count < 0 {
			count = -count
			r.long()
		}
		for ; count != 0 && r.fault == nil; count-- {
			read()
		}
	}
}

func (r *avroReader) record(t *avroType, depth int) {
	if t.name == variableScaleDecimal && slices.Equal(t.labels, []string{"scale", "value"}) {
		scale := r.long()
		r.fail(r.decimal(r.bytes(), scale))
		return
	}
	r.raw("{")
	r.fields(t, depth)
	r.raw("}")
}

func (r *avroReader) fields(t *avroType, depth int) {
	for i, declared := range t.parts {
		field := r.branch(declared)
		// An outer record may hold one of several events, whose fields then join its own.
		if depth == 0 && field.kind == "record" {
			if choices := declared.recordNames(); len(choices) > 1 && r.takeType(field.name, choices) {
				r.fields(field, depth+1)
				continue
			}
		}
		r.key(t.labels[i])
		if depth == 0 && holdsEvent(t.labels[i]) {
			r.event(declared, field, depth+1)
		} else {
			r.value(field, depth+1)
		}
		if r.fault != nil {
			return
		}
	}
}

// recordNames returns those of a union's branches, and nil for any other type.
func (t *avroType) recordNames() (names []string) {
	if t.kind != "union" {
		return nil
	}
	for _, branch := range t.parts {
		if branch.kind == "record" {
			names = append(names, branch.name)
		}
	}
	return names
}
