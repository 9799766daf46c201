package configfile

import (
	"cmp"
	"fmt"
	"strings"
)

const templateHead = `# Brisk's settings. One that is commented out has the default shown, or is off where it says "such as".
# Paths are relative to this file. An environment variable overrides a setting:
# BRISK_RANKING_EVERY for ranking.every, and BRISK_ADMIN_TOKEN for tokens.admin.
`

const templateBoards = `  boards:
    # Other rules: metric, bucket, min_buyers, in_stock_only, paid_only, leave_out, region_fallback, movers_min_units.
    # Until one of its products has sold below_top_units in a window, a category is ranked over the next longer one.
    default: {window: 24h, decay: 0.9, buyer_cap: 5, fallback: {window: [7d, 30d], below_top_units: 100}}
    month: {window: 30d, buyer_cap: 5}
`

// Template returns a config file that explains every setting, and changes none.
func Template() string {
	var out strings.Builder
	out.WriteString(templateHead)
	var open []string
	for _, s := range settings {
		levels := strings.Split(s.name, ".")
		sections := levels[:len(levels)-1]
		shared := 0
		for shared < min(len(open), len(sections)) && open[shared] == sections[shared] {
			shared++
		}
		if shared == 0 {
			out.WriteString("\n")
		}
		for depth := shared; depth < len(sections); depth++ {
			fmt.Fprintf(&out, "%s%s:\n", strings.Repeat("  ", depth), sections[depth])
		}
		open = sections

		indent := strings.Repeat("  ", len(sections))
		about := s.about
		if s.example != "" {
			about += " Such as:"
		}
		fmt.Fprintf(&out, "%s# %s\n", indent, about)
		if s.name == "ranking.boards" {
			out.WriteString(templateBoards)
		} else {
			fmt.Fprintf(&out, "%s#%s: %s\n", indent, levels[len(sections)], cmp.Or(s.preset, s.example))
		}
	}
	return out.String()
}
