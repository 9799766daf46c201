package sale

import "context"

// Verify is Audit after a replay of the sale's whole line. Its error says what of the sale cannot be read.
func (s *Service) Verify(ctx context.Context, id string) (*Audit, error) {
	r, err := s.findFresh(id)
	if err != nil {
		return nil, err
	}
	if state := r.state.Load(); !state.IsErased {
		defer s.stores.Intake.Unload(state.QueueKey)
		if _, err := s.book(ctx, r); err != nil {
			return nil, err
		}
	}
	return s.Audit(ctx, id)
}
