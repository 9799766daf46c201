// Package random gives values that nobody can guess.
package random

import (
	"crypto/rand"
	"encoding/binary"
)

// Bytes returns so many.
func Bytes(size int) []byte {
	random := make([]byte, size)
	_, _ = rand.Read(random) // it never fails
	return random
}

// Uint64 returns any value with the same chance.
func Uint64() uint64 { return binary.LittleEndian.Uint64(Bytes(8)) }
