package archive

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/archivefile"
)

// ReadFile visits the batches of one of an archive's files. A batch's data is valid only during its visit.
func ReadFile(ctx context.Context, name string, data []byte, visit func(*storage.Batch) error) error {
	each := eachInFrames
	if strings.HasSuffix(name, archivefile.Extension) {
		each = eachInParquet
	}
	err := each(ctx, data, visit)
	if storage.IsLoss(err) || errors.Is(err, stored.ErrNewer) {
		return fmt.Errorf("%s: %w", name, err)
	}
	return err
}

func openParquet(data []byte) (*archivefile.File, error) {
	return archivefile.Open(bytes.NewReader(data), int64(len(data)))
}

func verifyParquet(data []byte) error {
	_, err := openParquet(data)
	return err
}

func eachInParquet(ctx context.Context, data []byte, visit func(*storage.Batch) error) error {
	parquet, err := openParquet(data)
	if err != nil {
		return err
	}
	a := &batchAssembler{visit: visit}
	visitor := archivefile.Visitor{Event: a.addEvent, Describe: a.addDescription}
	for group := range parquet.Groups() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := parquet.Read(group, visitor); err != nil {
			return err
		}
	}
	return a.moveTo(archivefile.Origin{})
}

// batchAssembler puts the rows of a Parquet file together into the batches that they came from.
type batchAssembler struct {
	visit   func(*storage.Batch) error
	batch   storage.Batch
	records order.Batch
}

// moveTo visits the current batch if the next row belongs to another.
func (a *batchAssembler) moveTo(origin archivefile.Origin) error {
	if origin.Position == a.batch.Position {
		return nil
	}
	if a.batch.Position > 0 {
		a.batch.Data = a.records.Bytes()
		if err := a.visit(&a.batch); err != nil {
			return err
		}
	}
	a.batch = storage.Batch{Position: origin.Position, Stored: origin.Accepted}
	a.records.Reset()
	return nil
}

func (a *batchAssembler) addEvent(origin archivefile.Origin, event *order.Event) error {
	if err := a.moveTo(origin); err != nil {
		return err
	}
	a.records.Add(event)
	a.batch.Newest = max(a.batch.Newest, event.Time)
	return nil
}

func (a *batchAssembler) addDescription(origin archivefile.Origin, description *order.Description) error {
	if err := a.moveTo(origin); err != nil {
		return err
	}
	a.records.Describe(description)
	return nil
}

// framesFormat is that of the archive in data folders before version 3. Such files are only read, and converted.
// Each section is a block of batches, compressed with zstd.
var framesFormat = stored.Format{Kind: "arch", Version: 1}

func eachInFrames(ctx context.Context, data []byte, visit func(*storage.Batch) error) error {
	sections, err := stored.Open(data, framesFormat)
	if err != nil {
		return err
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer decoder.Close()
	var block []byte
	for _, section := range sections {
		block, err = decoder.DecodeAll(section, block[:0])
		if err != nil {
			return err
		}
		if err := eachInBlock(block, visit); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// eachInBlock reads batches that each begin with four numbers: the position, the two times, and the data's length.
func eachInBlock(block []byte, visit func(*storage.Batch) error) error {
	const headBytes = 32
	number := func(i int) int64 { return int64(binary.LittleEndian.Uint64(block[8*i:])) }
	for len(block) > 0 {
		end := headBytes + number(3)
		batch := &storage.Batch{
			Position: number(0),
			Stored:   order.Time(number(1)),
			Newest:   order.Time(number(2)),
			Data:     block[headBytes:end],
		}
		if err := visit(batch); err != nil {
			return err
		}
		block = block[end:]
	}
	return nil
}
