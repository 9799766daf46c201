package intern

import (
	"slices"
	"sync"
)

// Groups finds ids by the id of the group that they belong to. An id belongs to one group.
// Goroutines may add at once, or read at once. The zero value is empty and ready.
type Groups struct {
	// parts go by the hash of the group's id.
	parts [Parts]groupPart
}

// groupPart keeps each group's members as a chain. A link is a member's number plus one, and 0 ends the chain.
type groupPart struct {
	mutex           sync.Mutex
	groups, members Table
	first, next     []uint32
}

// Add puts an id into a group, unless it is there.
func (g *Groups) Add(group, id string) {
	hash := HashOf(group)
	p := &g.parts[hash.Part()]
	p.mutex.Lock()
	defer p.mutex.Unlock()
	member, isNew := p.members.Add(id, HashOf(id))
	if !isNew {
		return
	}
	number, isNew := p.groups.Add(group, hash)
	if isNew {
		p.first = append(p.first, 0)
	}
	p.next = append(p.next, p.first[number])
	p.first[number] = member + 1
}

// AppendMembers appends a group's ids, in no particular order.
func (g *Groups) AppendMembers(ids []string, group string) []string {
	hash := HashOf(group)
	p := &g.parts[hash.Part()]
	if number, found := p.groups.Find(group, hash); found {
		for link := p.first[number]; link != 0; link = p.next[link-1] {
			ids = append(ids, p.members.At(link-1))
		}
	}
	return ids
}

// In returns the sorted ids of the groups that fall to a part.
func (g *Groups) In(part int) []string {
	groups := &g.parts[part].groups
	ids := make([]string, groups.Len())
	for i := range ids {
		ids[i] = groups.At(uint32(i))
	}
	slices.Sort(ids)
	return ids
}
