package queue

// queue is one item's line. Positions count from 1.
type queue struct {
	entries []uint32
	// units is a Fenwick tree of what each position asks for, so that no answer walks the line.
	units []uint32
}

// push returns the new position.
func (q *queue) push(entry uint32, units uint16) uint32 {
	position := len(q.entries) + 1
	covered := q.unitsThrough(position-1) - q.unitsThrough(position&(position-1))
	q.entries, q.units = append(q.entries, entry), append(q.units, uint32(covered)+uint32(units))
	return uint32(position)
}

func (q *queue) withdraw(position uint32, units uint16) {
	for at := int(position); at <= len(q.units); at += at & -at {
		q.units[at-1] -= uint32(units)
	}
}

func (q *queue) unitsThrough(position int) (units int) {
	for at := min(position, len(q.units)); at > 0; at &= at - 1 {
		units += int(q.units[at-1])
	}
	return units
}
