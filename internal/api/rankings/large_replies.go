package rankings

import (
	"slices"
	"sync"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/config"
)

const (
	// minLargeBytes is the size from which a reply is kept here, and not in a replyCache.
	minLargeBytes = 256 << 10
	// Replies that nobody is being sent are dropped while all come to more than keptLargeBytes.
	keptLargeBytes = 64 << 20
	// No further reply is taken while those being sent come to more than maxSendingBytes.
	maxSendingBytes = 128 << 20
	// alwaysSending replies may be sent whatever their size, so that one slow reader cannot keep out a new run's.
	alwaysSending = 2
)

var errManyLargeReplies = route.Overloaded("more than the limit of 128 MiB of large replies are being sent")

// largeReplies bounds the memory of replies such as a whole tree of categories. A slow reader keeps its reply in
// memory whether or not a cache has it, so each one is counted until its last reader is done. Readers of the same
// reply share it.
type largeReplies struct {
	mutex sync.Mutex
	// held has the reply that was asked for longest ago first. The limits above keep it short.
	held []*largeReply
}

// largeKey tells replies apart.
type largeKey struct {
	generation generation
	resource   string
	scope      config.Scope
	isPublic   bool
}

type largeReply struct {
	reply   *route.Reply
	key     largeKey
	readers int
}

// size allows for the compressed copy.
func (l *largeReply) size() int {
	return len(l.key.resource) + cap(l.reply.Body()) + len(l.reply.Body())/4
}

// acquire returns a reply that must be released, or nil if there is none.
func (s *largeReplies) acquire(key largeKey) *largeReply {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.find(key)
}

func (s *largeReplies) find(key largeKey) *largeReply {
	at := slices.IndexFunc(s.held, func(l *largeReply) bool { return l.key == key })
	if at < 0 {
		return nil
	}
	found := s.held[at]
	found.readers++
	s.held = append(slices.Delete(s.held, at, at+1), found)
	return found
}

// add is acquire for a reply that has just been made. Only a caller without a token can be refused.
func (s *largeReplies) add(key largeKey, made *route.Reply) (*largeReply, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if found := s.find(key); found != nil {
		return found, nil
	}
	added := &largeReply{reply: made, key: key, readers: 1}
	sending := 0
	sendingBytes := added.size()
	for _, l := range s.held {
		if l.readers > 0 {
			sending++
			sendingBytes += l.size()
		}
	}
	if key.scope == 0 && sending >= alwaysSending && sendingBytes > maxSendingBytes {
		return nil, errManyLargeReplies
	}
	s.held = append(s.held, added)
	s.trim()
	return added, nil
}

func (s *largeReplies) release(l *largeReply) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	l.readers--
	s.trim()
}

// trim drops the idle replies that are of an earlier run or past the limit. The newest stays, however large.
func (s *largeReplies) trim() {
	newest := s.held[len(s.held)-1]
	total := 0
	for _, l := range s.held {
		total += l.size()
	}
	s.held = slices.DeleteFunc(s.held, func(l *largeReply) bool {
		if l == newest || l.readers > 0 || l.key.generation == newest.key.generation && total <= keptLargeBytes {
			return false
		}
		total -= l.size()
		return true
	})
}
