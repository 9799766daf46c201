package run

import (
	"bytes"
	"io"
	"maps"
	"slices"

	"github.com/brisk/brisk/internal/base/parallel"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/board"
	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/rank"
)

// Delta is what a run has that the one before it lacks.
type Delta struct {
	// Previous is the last run that the Writer has written.
	Previous *Run
	Manifest Manifest
	// Edition must have the categories and the families of the previous run.
	Edition *Edition
	Boards  []Counted
	// ChangedProducts has the ids of those that the edition has changed or added, sorted. Each is ranked under its own id.
	ChangedProducts []string
}

// IsPossible reports whether the delta can be written. Otherwise the run needs a new base.
func (d *Delta) IsPossible() bool {
	previous := d.Previous
	next := &d.Manifest
	if next.At < previous.At || !slices.Equal(next.Regions, previous.Regions) || len(next.Boards) != len(previous.Boards) {
		return false
	}
	for i, counted := range d.Boards {
		old := &previous.Boards[i]
		now := &next.Boards[i]
		bucket := order.Millis(counted.Rules.Bucket)
		isSame := old.Name == now.Name && maps.Equal(old.CountingRules(), now.CountingRules()) &&
			old.Withheld == withheld(counted.Rules, now.Unrated) && previous.At/bucket == next.At/bucket
		if !isSame {
			return false
		}
	}
	return true
}

// IsEmpty reports whether a possible delta, whose scores have not changed, says all that the previous run says.
func (d *Delta) IsEmpty() bool {
	old := &d.Previous.Manifest
	now := &d.Manifest
	isSameBoard := func(a, b BoardManifest) bool {
		return a.Incomplete == b.Incomplete && slices.Equal(a.Unrated, b.Unrated)
	}
	if !slices.Equal(old.Positions, now.Positions) || old.Partial != now.Partial || old.Catalog != now.Catalog ||
		old.AllRegions != now.AllRegions || !slices.EqualFunc(old.Boards, now.Boards, isSameBoard) {
		return false
	}
	// A product becomes a new release, and stops being one, by time alone.
	c := d.Edition.Catalog
	age := order.Millis(board.NewReleaseAge) + 1
	return !c.HasReleaseIn(old.At, now.At) && !c.HasReleaseIn(old.At-age, now.At-age)
}

// IsWorthwhile reports whether the deltas, with this one, are still smaller than their base.
func (d *Delta) IsWorthwhile() bool {
	// A change adds a row, and removes one.
	size := 2 * len(d.ChangedProducts)
	for _, counted := range d.Boards {
		for _, changes := range counted.Changes {
			size += 2 * changes.Len()
		}
	}
	for _, s := range d.Previous.segments[1:] {
		size += s.size
	}
	return size <= d.Previous.segments[0].size
}

// WriteDelta ranks only the products that have changed, and writes a run that builds on earlier ones.
// After an error the Writer must write a base.
func (w *Writer) WriteDelta(out io.Writer, delta *Delta) error {
	var file bytes.Buffer
	e := newEncoder(&file, delta.Manifest, delta.Previous.segments)
	var tasks []*deltaTask
	for i := range delta.Boards {
		e.contents.Boards[i].Withheld = delta.Previous.Boards[i].Withheld
		if e.contents.Boards[i].Withheld == "" {
			tasks = append(tasks, w.boards[i].tasks(delta, i)...)
		}
	}
	parallel.EachInBackground(len(tasks), func(data *tableData, i int) { tasks[i].write(e, data) })
	if err := e.close(); err != nil {
		return err
	}
	next, err := Open(&stored.File{Bytes: file.Bytes()}, Opener{
		Edition: func(CatalogVersion) (*Edition, error) { return delta.Edition, nil },
		Parent:  func(string) (*Run, error) { return delta.Previous, nil },
	})
	if err != nil {
		return err
	}
	return next.writeCompacted(out)
}

// tasks returns one for each of a board's orderings in the regions where something has changed.
func (s *boardState) tasks(delta *Delta, index int) (tasks []*deltaTask) {
	counted := &delta.Boards[index]
	request := &rank.Request{
		Board:   counted.Rules,
		Catalog: delta.Edition.Catalog,
		At:      delta.Manifest.At,
		Members: &s.members,
	}
	oldRolledUp := s.rolledUp
	if slices.ContainsFunc(counted.Changes, (*count.Changes).HasDeferred) {
		s.rollUp(request, delta.Manifest.Regions, counted)
	}
	views := Views(counted.Rules, delta.Manifest.Regions)
	changed := changedFamilies{request: request, numbers: map[string]int32{}}
	byView := make([][]int32, len(views))
	for i, view := range views {
		ids := count.AppendDiffering(slices.Clone(delta.ChangedProducts), view, oldRolledUp, s.rolledUp)
		for _, changes := range counted.Changes {
			ids = slices.AppendSeq(ids, count.IDs(view, &changes.PartialScores))
		}
		for _, id := range ids {
			byView[i] = append(byView[i], changed.numberOf(id))
		}
	}
	families := changed.families()
	add := func(view count.View, isMovers bool, numbers []int32) {
		if len(numbers) == 0 {
			return
		}
		name := tableName{board: delta.Manifest.Boards[index].Name, view: view, isMovers: isMovers}
		task := &deltaTask{delta: delta, name: name, request: request, partials: s.partials(counted)}
		slices.Sort(numbers)
		for _, number := range slices.Compact(slices.Clone(numbers)) {
			task.families = append(task.families, &families[number])
		}
		tasks = append(tasks, task)
	}
	for i, view := range views {
		add(view, false, byView[i])
		if view.Ago == board.MoversSpan {
			main := slices.Index(views, request.MainView(view.Region))
			add(view, true, slices.Concat(byView[main], byView[i]))
		}
	}
	return tasks
}

// changedFamilies numbers the ranked products that a board's changed ids belong to, once for all its views.
type changedFamilies struct {
	request *rank.Request
	// numbers has each id that has been met, and heads the id of each number.
	numbers map[string]int32
	heads   []string
}

func (c *changedFamilies) numberOf(id string) int32 {
	if number, isKnown := c.numbers[id]; isKnown {
		return number
	}
	head := c.request.HeadOf(id)
	number, isKnown := c.numbers[head]
	if !isKnown {
		number = int32(len(c.heads))
		c.heads = append(c.heads, head)
		c.numbers[head] = number
	}
	c.numbers[id] = number
	return number
}

// families goes by number. It must come last, when all the members are known.
func (c *changedFamilies) families() []rank.Family {
	families := make([]rank.Family, len(c.heads))
	for i, head := range c.heads {
		families[i] = c.request.FamilyOf(head)
	}
	return families
}
