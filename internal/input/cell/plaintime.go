package cell

import "time"

// recentDate is an ISO date that has been read before.
type recentDate struct {
	// start and end overlap to cover the date and the character after it.
	start, end uint64
	ms         int64
}

// plainISO does the work of wallClock for the form 2026-10-31 14:05:00, which a Z or an offset may follow.
// It is several times as fast as time.Parse, as BenchmarkTime shows.
func (t *Times) plainISO(text string) (ms int64, ok bool) {
	const date, length = len("2026-10-31T"), len(time.DateTime)
	if len(text) < length {
		return 0, false
	}
	if len(text) > length && text[length] != 'Z' && text[length] != '+' && text[length] != '-' {
		return 0, false
	}
	// Subtracting "00:00:00" leaves six digits and two zeros, or else sets a high bit here.
	digits := Word(text[date:]) - 0x30303a30303a3030
	if (digits|(digits+0x76_7a_7f_76_7a_7f_76_7d))&0x8080808080808080 != 0 {
		return 0, false
	}
	pairs := digits*10 + digits>>8
	hour := int64(uint8(pairs))
	minute := int64(uint8(pairs >> 24))
	second := int64(uint8(pairs >> 48))

	start := Word(text)
	end := Word(text[date-8:])
	recent := &t.recent[end*0x9e3779b97f4a7c15>>58]
	if recent.start != start || recent.end != end || start == 0 {
		day, err := time.Parse(time.DateOnly, text[:date-1])
		if err != nil || text[date-1] != 'T' && text[date-1] != ' ' {
			return 0, false
		}
		*recent = recentDate{start: start, end: end, ms: day.UnixMilli()}
	}
	return recent.ms + hour*msPerHour + minute*msPerMinute + second*1000, hour < 24
}

// plainEpoch reads whole seconds or milliseconds since 2001.
func plainEpoch(text string) (ms int64, ok bool) {
	const seconds, milliseconds = len("1791893100"), len("1791893100000")
	if len(text) != seconds && len(text) != milliseconds || text[0] == '0' {
		return 0, false
	}
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return 0, false
		}
		ms = ms*10 + int64(text[i]-'0')
	}
	if len(text) == seconds {
		ms *= 1000
	}
	return ms, true
}
