package queue

// Entrants returns how the shoppers stand who have made up to limit entries, after so many in order of arrival.
func (s *State) Entrants(after, limit int) []Shopper {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	var shoppers []Shopper
	for i := after; i < min(after+limit, len(s.entries)); i++ {
		shoppers = append(shoppers, s.describe(int(s.entries[i].shopper)))
	}
	return shoppers
}
