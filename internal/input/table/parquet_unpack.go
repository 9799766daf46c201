package table

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var errLongPage = errors.New("a page unpacks to more than it says")

var pageDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

// unpackPage unpacks into a buffer of the page's stated size, and fails where the library's codecs would enlarge it.
func unpackPage(codec format.CompressionCodec, buffer, packed []byte) ([]byte, error) {
	if len(packed) == 0 {
		return nil, nil
	}
	switch codec {
	case format.Snappy:
		size, err := snappy.DecodedLen(packed)
		if err == nil && size > len(buffer) {
			return nil, errLongPage
		}
		return snappy.Decode(buffer, packed)
	case format.Zstd:
		return unpackZstd(buffer, packed)
	case format.Gzip:
		stream, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			return nil, err
		}
		return readWithin(buffer, stream)
	case format.Brotli:
		return readWithin(buffer, brotli.NewReader(bytes.NewReader(packed)))
	case format.Lz4:
		if unpacked, isFramed := unpackHadoopLZ4(buffer, packed); isFramed {
			return unpacked, nil
		}
		return unpackLZ4(buffer, packed)
	case format.Lz4Raw:
		return unpackLZ4(buffer, packed)
	}
	return nil, fmt.Errorf("its compression, %s, is not supported", codec)
}

func unpackZstd(buffer, packed []byte) ([]byte, error) {
	decoder, err := pageDecoder()
	if err != nil {
		return nil, err
	}
	unpacked, err := decoder.DecodeAll(packed, buffer[:0])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return nil, errLongPage
	}
	return unpacked, err
}

func readWithin(buffer []byte, stream io.Reader) ([]byte, error) {
	unpacked := bytes.NewBuffer(buffer[:0])
	if _, err := unpacked.ReadFrom(io.LimitReader(stream, int64(len(buffer))+1)); err != nil {
		return nil, err
	}
	if unpacked.Len() > len(buffer) {
		return nil, errLongPage
	}
	return unpacked.Bytes(), nil
}

func unpackLZ4(buffer, packed []byte) ([]byte, error) {
	size, err := lz4.UncompressBlock(packed, buffer)
	if err != nil {
		return nil, errors.New("a page cannot be unpacked to the size that it says")
	}
	return buffer[:size], nil
}

// unpackHadoopLZ4 reads blocks that each follow their unpacked and their packed size.
// Other writers give one bare block the same codec's name.
func unpackHadoopLZ4(buffer, packed []byte) (unpacked []byte, isFramed bool) {
	filled := 0
	for len(packed) >= 8 {
		size := int64(binary.BigEndian.Uint32(packed))
		packedSize := int64(binary.BigEndian.Uint32(packed[4:]))
		packed = packed[8:]
		if packedSize > int64(len(packed)) || size > int64(len(buffer)-filled) {
			return nil, false
		}
		block, err := unpackLZ4(buffer[filled:][:size], packed[:packedSize])
		if err != nil || int64(len(block)) != size {
			return nil, false
		}
		filled += len(block)
		packed = packed[packedSize:]
	}
	return buffer[:filled], len(packed) == 0
}
