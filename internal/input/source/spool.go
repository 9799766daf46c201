package source

import (
	"bytes"
	"fmt"
	"os"
	"sync/atomic"
)

const (
	// spoolMemoryBytes is the most that one spool keeps in memory.
	spoolMemoryBytes = 32 << 20
	// sharedMemoryBytes is the most that all the spools with one Shared counter keep there.
	sharedMemoryBytes = 128 << 20
)

// Spool keeps a stream for reading again: in memory while it is small, and then
// in a temporary file. The zero value is empty and ready.
type Spool struct {
	// Shared, if not nil, counts the bytes that this spool and some others have in memory.
	Shared *atomic.Int64

	memory []byte
	file   *os.File
	size   int64
}

// Size returns the number of bytes written.
func (s *Spool) Size() int64 { return s.size }

func (s *Spool) Write(data []byte) (int, error) {
	if s.fitsMemory(len(data)) {
		s.setMemory(append(s.memory, data...))
	} else if err := s.writeFile(data); err != nil {
		return 0, fmt.Errorf("cannot keep a temporary copy (%w); set TMPDIR to a folder with room", err)
	}
	s.size += int64(len(data))
	return len(data), nil
}

func (s *Spool) fitsMemory(more int) bool {
	hasShare := s.Shared == nil || s.Shared.Load()+int64(more) <= sharedMemoryBytes
	return s.file == nil && len(s.memory)+more <= spoolMemoryBytes && hasShare
}

func (s *Spool) setMemory(content []byte) {
	if s.Shared != nil {
		s.Shared.Add(int64(len(content) - len(s.memory)))
	}
	s.memory = content
}

func (s *Spool) writeFile(data []byte) (err error) {
	if s.file == nil {
		s.file, err = os.CreateTemp("", "brisk-*")
		if err != nil {
			return err
		}
		// Where the system allows it, not even a killed process then leaves orders behind.
		_ = os.Remove(s.file.Name())
		data = append(s.memory, data...)
		s.setMemory(nil)
	}
	_, err = s.file.Write(data)
	return err
}

// ReadAt implements io.ReaderAt.
func (s *Spool) ReadAt(buffer []byte, offset int64) (int, error) {
	if s.file != nil {
		return s.file.ReadAt(buffer, offset)
	}
	return bytes.NewReader(s.memory).ReadAt(buffer, offset)
}

// Close discards the content.
func (s *Spool) Close() error {
	s.setMemory(nil)
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	_ = os.Remove(s.file.Name()) // It is gone already, except on Windows.
	return err
}
