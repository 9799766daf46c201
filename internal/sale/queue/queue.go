package queue

// itemQueue is one item's entries in the order of their turns. Positions count from 1.
type itemQueue struct {
	// entries has indexes into the state's entries.
	entries []uint32
	// units is a Fenwick tree of what each position asks for, so that no answer walks the queue.
	units []uint32
	// lastWanting has, for each quantity, the last position that has asked for it.
	lastWanting []int
}

// push adds an entry at the end, and returns its position.
func (q *itemQueue) push(entry uint32, units uint16) uint32 {
	position := len(q.entries) + 1
	covered := q.unitsThrough(position-1) - q.unitsThrough(position&(position-1))
	q.entries = append(q.entries, entry)
	q.units = append(q.units, uint32(covered)+uint32(units))
	for len(q.lastWanting) <= int(units) {
		q.lastWanting = append(q.lastWanting, 0)
	}
	q.lastWanting[units] = position
	return uint32(position)
}

// withdraw takes an entry's units out of the sums. Its position stays taken.
func (q *itemQueue) withdraw(position uint32, units uint16) {
	for at := int(position); at <= len(q.units); at += at & -at {
		q.units[at-1] -= uint32(units)
	}
}

func (q *itemQueue) unitsThrough(position int) (units int) {
	for at := min(position, len(q.units)); at > 0; at &= at - 1 {
		units += int(q.units[at-1])
	}
	return units
}
