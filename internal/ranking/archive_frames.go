package ranking

import (
	"context"
	"encoding/binary"

	"github.com/klauspost/compress/zstd"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
)

// framesFormat is that of the archive in data folders before version 3. Such files are only read, and turned into Parquet.
var framesFormat = stored.Format{Kind: "arch", Version: 1}

// A batch starts with its position, its two times and its length.
const batchHeadBytes = 32

func eachInFrames(ctx context.Context, data []byte, visit func(*storage.Batch) error) error {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer decoder.Close()
	sections, err := stored.Open(data, framesFormat)
	var block []byte
	for len(sections) > 0 && err == nil {
		if block, err = decoder.DecodeAll(sections.Next(), block[:0]); err == nil {
			err = eachInBlock(block, visit)
		}
		if err == nil {
			err = ctx.Err()
		}
	}
	return err
}

func eachInBlock(block []byte, visit func(*storage.Batch) error) (err error) {
	for len(block) > 0 && err == nil {
		field := func(i int) int64 { return int64(binary.LittleEndian.Uint64(block[8*i:])) }
		end := batchHeadBytes + field(3)
		err = visit(&storage.Batch{Position: field(0), Stored: order.Time(field(1)), Newest: order.Time(field(2)), Data: block[batchHeadBytes:end]})
		block = block[end:]
	}
	return err
}
