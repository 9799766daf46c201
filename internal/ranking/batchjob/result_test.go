package batchjob

import (
	"errors"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/ranking/count"
	"github.com/brisk/brisk/internal/ranking/run"
)

func TestScoresAreReadExactlyAtAnySize(t *testing.T) {
	for text, want := range map[string]string{
		"0E-10": "0", "1.000E-7": "0.0000001", "-12.5": "-12.5", "123456789012345678.0123456789": "123456789012345678.0123456789",
		"-99999999999.0000000001": "-99999999999.0000000001",
		"":                        "", "1e40": "", "1/3": "", "123456789012.00000000001": "",
	} {
		if score, isScore := parseScore(text); isScore != (want != "") || isScore && string(score.Append(nil, count.ScorePlaces)) != want {
			t.Errorf("%q gives %v, %v", text, score, isScore)
		}
	}
}

func FuzzResult(f *testing.F) {
	f.Add(`{"version":1,"run_id":"r","totals":1}` + "\n" + `{"view":"main","product_id":"p","units":"1","score":"123456789012.5"}`)
	f.Fuzz(func(t *testing.T, text string) {
		result, err := NewResult(strings.NewReader(text))
		if err == nil {
			err = result.each(result.TotalCount, true, func(*row, run.Entry) error { return nil })
		}
		if err != nil && !errors.As(err, new(Fault)) {
			t.Errorf("the error is no Fault: %v", err)
		}
	})
}
