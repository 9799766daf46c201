package count

import (
	"io"
	"unsafe"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/intern"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
)

var partialFormat = stored.Format{Kind: "hand", Version: 3}

type partialHeader struct {
	Views   []View   `json:"views"`
	Unrated []string `json:"unrated"`
	Stats   Stats    `json:"stats"`
	// Regions and Oldest belong to the deferred lines.
	Regions []string   `json:"regions"`
	Oldest  order.Time `json:"oldest"`
}

// WritePartialScores writes some for a ranker on another server.
func WritePartialScores(out io.Writer, partials []*PartialScores) error {
	heads := make([]partialHeader, len(partials))
	for i, h := range partials {
		heads[i] = partialHeader{Unrated: h.Unrated, Stats: h.Stats, Regions: h.regions, Oldest: h.oldest}
		for view := range h.Views {
			heads[i].Views = append(heads[i].Views, view)
		}
	}
	text, err := json.Marshal(heads)
	if err != nil {
		return err
	}
	w := stored.NewWriter(out, partialFormat)
	w.Section(text)
	for i, h := range partials {
		for _, view := range heads[i].Views {
			for part := range intern.Parts {
				t := &h.Views[view][part]
				t.IDs.Store(w)
				w.Section(stored.Bytes(recast[uint64](t.Scores)))
				w.Section(stored.Bytes(t.Units))
				w.Section(stored.Bytes(t.buyerSpans))
				w.Section(stored.Bytes(t.buyers))
			}
		}
	}
	for _, h := range partials {
		for part := range h.deferred {
			h.deferred[part].ids.Store(w)
			h.deferred[part].lines.Store(w)
		}
	}
	return w.Close()
}

// recast goes between scores and their words.
func recast[To, From Score | uint64](array []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(array))),
		uintptr(len(array))*unsafe.Sizeof(*new(From))/unsafe.Sizeof(*new(To)))
}

// OpenPartialScores returns views of a file.
func OpenPartialScores(file *stored.File) (partials []*PartialScores, _ error) {
	sections, err := stored.Open(file.Bytes, partialFormat)
	var heads []partialHeader
	if err == nil {
		err = json.Unmarshal(sections.Next(), &heads)
	}
	for _, head := range heads {
		h := &PartialScores{
			Views:   map[View]*[intern.Parts]Tallies{},
			Unrated: head.Unrated,
			Stats:   head.Stats,
			regions: head.Regions,
			oldest:  head.Oldest,
		}
		for _, view := range head.Views {
			h.Views[view] = new([intern.Parts]Tallies)
			for part := range intern.Parts {
				t := &h.Views[view][part]
				t.IDs.Load(&sections)
				t.Scores = recast[Score](stored.Array[uint64](sections.Next()))
				t.Units = stored.Array[order.Units](sections.Next())
				t.buyerSpans = stored.Array[uint64](sections.Next())
				t.buyers = stored.Array[uint64](sections.Next())
			}
		}
		partials = append(partials, h)
	}
	for _, h := range partials {
		for part := range h.deferred {
			h.deferred[part].ids.Load(&sections)
			h.deferred[part].lines.Load(&sections)
		}
	}
	return partials, err
}
