package trending

import (
	"context"

	"github.com/klauspost/compress/zstd"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/trending/sketch"
)

// A piece has two sections, in zstd: a sketch, and a list of keys. One is empty.
var pieceFormat = stored.Format{Kind: "trnd", Version: 1}

const (
	maxWaitingBytes = 128 << 20
	// Past either, a server's pieces of a bucket give way to its sketch.
	maxOwnPieces, maxOwnBytes = 256, 4 << 20
)

// Neither fails with these options.
var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2))
	decompressor, _ = zstd.NewReader(nil)
)

func encodePiece(encodedSketch, keys []byte) []byte {
	return stored.Wrap(pieceFormat, compressor.EncodeAll(encodedSketch, nil), compressor.EncodeAll(keys, nil))
}

// Keys collects those of one request. The zero value is empty.
type Keys struct {
	Count int
	list  []byte
}

// Add takes a key, and does not keep the string.
func (k *Keys) Add(key string) {
	k.list = sketch.AppendKey(k.list, key)
	k.Count++
}

// group is the requests that share one write.
type group struct {
	list      []byte
	isWritten bool
	err       error
}

// ownBucket is this server's part of the newest bucket.
type ownBucket struct {
	bucket order.Time
	sketch *sketch.Sketch
	pieces []int64
	bytes  int
}

// Add counts some keys in the newest bucket, and returns once they are durable.
func (s *Stream) Add(ctx context.Context, keys *Keys) error {
	if keys.Count == 0 {
		return nil
	}
	s.queueing.Lock()
	if s.waiting == nil {
		s.waiting = &group{}
	}
	g := s.waiting
	if len(g.list) > 0 && len(g.list)+len(keys.list) > maxWaitingBytes {
		s.queueing.Unlock()
		return ErrOverloaded
	}
	g.list = append(g.list, keys.list...)
	s.queueing.Unlock()

	s.writing.Lock()
	defer s.writing.Unlock()
	if !g.isWritten {
		s.queueing.Lock()
		s.waiting = nil
		s.queueing.Unlock()
		// The others of the group still wait for it, if this caller has gone.
		g.isWritten = true
		g.err = s.write(context.WithoutCancel(ctx), g.list)
	}
	if g.err == nil {
		s.Accepted.Add(int64(keys.Count))
	}
	return g.err
}

func (s *Stream) write(ctx context.Context, list []byte) error {
	own := &s.own
	if _, newest := s.buckets(); own.sketch == nil || own.bucket != newest {
		*own = ownBucket{bucket: newest, sketch: sketch.New(s.Shape, candidates)}
	}
	_ = sketch.EachKey(list, own.sketch.Add) // Keys has made it
	var data []byte
	var replaces []int64
	own.bytes += len(list)
	if len(own.pieces) < maxOwnPieces && own.bytes < maxOwnBytes {
		data = encodePiece(nil, list)
	} else {
		data = encodePiece(own.sketch.Encode(), nil)
		replaces = own.pieces
		own.pieces = nil
		own.bytes = 0
	}
	number, err := s.service.store.AddPiece(ctx, s.pieceOf(own.bucket), data, replaces)
	own.pieces = append(own.pieces, number)
	if number > 0 && err == nil {
		s.view.isStale.Store(true)
		return nil
	}
	// What is stored is no longer what the sketch has, so those pieces stay as they are.
	*own = (ownBucket{})
	if err != nil {
		return err
	}
	return s.write(ctx, list)
}

// mergeEnded makes one piece of each bucket that has ended, or that restarts and failures have left with very many.
func (s *Stream) mergeEnded(ctx context.Context) error {
	oldest, newest := s.buckets()
	buckets, err := s.list(ctx, oldest)
	for bucket, numbers := range buckets {
		if err != nil || len(numbers) == 1 || bucket >= newest && len(numbers) < 64*maxOwnPieces {
			continue
		}
		joined := sketch.New(s.Shape, candidates)
		isComplete := false
		isComplete, err = s.addPieces(ctx, joined, numbers)
		if isComplete {
			_, err = s.service.store.AddPiece(ctx, s.pieceOf(bucket), encodePiece(joined.Encode(), nil), numbers)
		}
	}
	return err
}
