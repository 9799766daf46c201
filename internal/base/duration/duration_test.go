package duration

import (
	"errors"
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		name    string
		text    string
		want    time.Duration
		wantErr error
	}{
		{name: "milliseconds", text: "500ms", want: 500 * time.Millisecond},
		{name: "minutes", text: "90m", want: 90 * time.Minute},
		{name: "a fraction of an hour", text: "1.5h", want: 90 * time.Minute},
		{name: "days", text: "30d", want: 30 * Day},
		{name: "weeks", text: "2w", want: 14 * Day},
		{name: "every unit", text: "1w2d3h4m5s", want: 9*Day + 3*time.Hour + 4*time.Minute + 5*time.Second},
		{name: "capitals and spaces", text: " 1D12H ", want: 36 * time.Hour},
		{name: "zero without a unit", text: "0"},
		{name: "zero with a unit", text: "0s"},
		{name: "the most days", text: "106751d", want: 106751 * Day},
		{name: "nothing", text: " ", wantErr: ErrSyntax},
		{name: "no unit", text: "7", wantErr: ErrSyntax},
		{name: "an unknown unit", text: "1y", wantErr: ErrSyntax},
		{name: "a sign", text: "-1h", wantErr: ErrSyntax},
		{name: "a sign after the days", text: "1d-1h", wantErr: ErrSyntax},
		{name: "a fraction of a day", text: "1.5d", wantErr: ErrSyntax},
		{name: "days before weeks", text: "1d1w", wantErr: ErrSyntax},
		{name: "too many weeks", text: "999999999w", wantErr: ErrRange},
		{name: "days and hours that overflow together", text: "106751d24h", wantErr: ErrRange},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := Parse(c.text)
			if got != c.want || !errors.Is(err, c.wantErr) {
				t.Errorf("Parse(%q) = %s, %v; want %s, %v", c.text, got, err, c.want, c.wantErr)
			}
		})
	}
}
