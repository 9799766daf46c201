package sketch

import (
	"encoding/binary"
	"fmt"

	"github.com/brisk/brisk/internal/base/stored"
)

var errMalformed = fmt.Errorf("%w: it is no sketch of this shape, and no list of keys", stored.ErrDamaged)

// AppendKey adds a key to a list of them, as EachKey reads it.
func AppendKey(list []byte, key string) []byte {
	return append(binary.AppendUvarint(list, uint64(len(key))), key...)
}

// EachKey visits the keys of a list.
func EachKey(list []byte, visit func(string)) error {
	for text, at := string(list), 0; at < len(list); {
		size, sizeBytes := binary.Uvarint(list[at:])
		at += sizeBytes
		if sizeBytes <= 0 || size > uint64(len(list)-at) {
			return errMalformed
		}
		visit(text[at : at+int(size)])
		at += int(size)
	}
	return nil
}

// Encode returns the total and each counter as varints, and then the list of candidates.
func (s *Sketch) Encode() []byte {
	data := binary.AppendUvarint(make([]byte, 0, 2*len(s.counters)), s.Total)
	for _, count := range s.counters {
		data = binary.AppendUvarint(data, count)
	}
	for _, key := range s.candidates.keys(nil) {
		data = AppendKey(data, key)
	}
	return data
}

// MergeEncoded is Merge for what Encode has returned. After an error the sketch is of no use.
func (s *Sketch) MergeEncoded(data []byte) error {
	for i := -1; i < len(s.counters); i++ {
		count, size := binary.Uvarint(data)
		if size <= 0 {
			return errMalformed
		}
		data = data[size:]
		if i < 0 {
			s.Total += count
		} else {
			s.counters[i] += count
		}
	}
	keys := s.candidates.keys(nil)
	err := EachKey(data, func(key string) { keys = append(keys, key) })
	s.replaceCandidates(keys)
	return err
}
