package sketch

import (
	"container/heap"
	"strings"
)

// candidates are the keys that had the highest estimates when they were last seen, the lowest first.
type candidates struct {
	limit  int
	heap   []*candidate
	places map[string]*candidate
}

type candidate struct {
	Entry
	index int
}

func (c *candidates) offer(key string, estimate uint64) {
	// A candidate's own estimate has just risen, so only another key can stop here.
	if len(c.heap) == c.limit && estimate <= c.heap[0].Estimate {
		return
	}
	known := c.places[key]
	if known == nil {
		if len(c.heap) < c.limit {
			heap.Push(c, &candidate{})
		} else {
			delete(c.places, c.heap[0].Key)
		}
		known = c.heap[0]
		known.Key = strings.Clone(key)
		c.places[known.Key] = known
	}
	known.Estimate = estimate
	heap.Fix(c, known.index)
}

func (c *candidates) keys(dst []string) []string {
	for _, known := range c.heap {
		dst = append(dst, known.Key)
	}
	return dst
}

func (c *candidates) Len() int           { return len(c.heap) }
func (c *candidates) Less(i, j int) bool { return c.heap[i].Estimate < c.heap[j].Estimate }

func (c *candidates) Swap(i, j int) {
	c.heap[i], c.heap[j] = c.heap[j], c.heap[i]
	c.heap[i].index = i
	c.heap[j].index = j
}

func (c *candidates) Push(value any) {
	added := value.(*candidate)
	added.index = len(c.heap)
	c.heap = append(c.heap, added)
}

func (c *candidates) Pop() any {
	last := c.heap[len(c.heap)-1]
	c.heap = c.heap[:len(c.heap)-1]
	return last
}
