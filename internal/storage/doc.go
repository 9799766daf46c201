// Package storage has the interfaces of the stores that the best-seller service keeps its data in. Each subfolder is
// one technology, and package storetest has the conformance suites that they all pass.
package storage
