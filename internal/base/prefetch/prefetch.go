// Package prefetch asks the processor to start loading memory that will be
// needed soon. It is only a hint: nothing is read, and no result depends on it.
package prefetch

import "unsafe"

const cacheLineBytes = 64

// At prefetches one small value.
func At[T any](value *T) { lines(uintptr(unsafe.Pointer(value)), 1) }

// Beyond prefetches what the next few appends to a list will write. The
// processor does this itself for a few lists, but not for hundreds filled in turn.
func Beyond[T any](list []T) {
	var element T
	lines(uintptr(unsafe.Pointer(unsafe.SliceData(list)))+uintptr(len(list))*unsafe.Sizeof(element)+cacheLineBytes, 1)
}

// All prefetches a whole list, which is about to be read out of order.
func All[T any](list []T) {
	var element T
	if len(list) > 0 {
		lines(uintptr(unsafe.Pointer(unsafe.SliceData(list))), uintptr(len(list))*unsafe.Sizeof(element)/cacheLineBytes+1)
	}
}

// Text prefetches the first and the last byte of a short string.
func Text(text string) {
	start := uintptr(unsafe.Pointer(unsafe.StringData(text)))
	lines(start, (start%cacheLineBytes+uintptr(min(len(text), cacheLineBytes)))/cacheLineBytes+1)
}
