package board

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestListsOfWindows(t *testing.T) {
	for text, want := range map[string]string{"7d": "7d", "1w , 30D": "7d,30d", "2d,7d,30d,all": "2d,7d,30d,all"} {
		if got, err := ParseWindows(text); err != nil || got.String() != want {
			t.Errorf("ParseWindows(%q) = %s, %v; want %s", text, got, err, want)
		}
	}
	for text, cause := range map[string]string{
		"": "not a span", "7d,": "not a span", "30d,7d": "shortest to the longest", "7d,1w": "not longer",
		"all,7d": "not longer", "2d,3d,4d,5d,6d": "limit of 4",
	} {
		if _, err := ParseWindows(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("ParseWindows(%q) gives %v, want a mention of %q", text, err, cause)
		}
	}
}

func TestAShardGetsTheFallbackAndTheBuyersToCount(t *testing.T) {
	want := Default()
	want.Window = Window(Day)
	want.BadgeMinBuyers = 3
	want.Fallback = Fallback{Windows: Windows{Window(7 * Day), All}, BelowUnits: 9000, BelowTopUnits: 4000}
	got, err := FromRules(want.Rules())
	if err != nil || !reflect.DeepEqual(got, &want) {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
	if all, inRegion := got.BuyersToCount(""), got.BuyersToCount("DE"); all != 3 || inRegion != MinRegionBuyers {
		t.Errorf("%d buyers are counted in all regions, and %d in one", all, inRegion)
	}
}

func FuzzParseWindows(f *testing.F) {
	f.Add("7d, 30d,all")
	f.Fuzz(func(t *testing.T, text string) {
		windows, err := ParseWindows(text)
		if err != nil {
			return
		}
		if again, err := ParseWindows(windows.String()); err != nil || !slices.Equal(again, windows) {
			t.Errorf("%q reads as %s, and that as %s, %v", text, windows, again, err)
		}
	})
}
