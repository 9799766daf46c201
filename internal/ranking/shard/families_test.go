package shard

import (
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

func TestShardsAreAskedAgainOnlyAtTheFirstNewsOfALineKey(t *testing.T) {
	var families Families
	testenv.Same(t, families.Learn([]*Scores{{}, nil}), false)
	testenv.Same(t, families.Learn([]*Scores{{HasLineKeys: true}}), false)
	testenv.Same(t, families.Learn([]*Scores{{}, nil, {HasLineKeys: true}}), true)
	testenv.Same(t, families.HasLineKeys, true)
	testenv.Same(t, families.Learn([]*Scores{{}, nil, {HasLineKeys: true}}), false)
}
