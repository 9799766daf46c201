//go:build !amd64

package table

var scan = scanWords
