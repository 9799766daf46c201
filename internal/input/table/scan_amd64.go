package table

import "golang.org/x/sys/cpu"

var scan = func() func(*stops, string, int, byte) {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT {
		return scanAVX2
	}
	return scanWords
}()

// scanAVX2 is scanWords, which TestScanEqualsPortable holds it to. It does not
// grow the lists: each needs room for every byte of text, and positions for slack more.
//
//go:noescape
func scanAVX2(s *stops, text string, base int, separator byte)
