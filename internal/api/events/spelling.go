package events

import (
	"cmp"
	"maps"
	"net/url"
	"slices"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/ranking/report"
)

// querySpelling words the readers' advice as query parameters.
var querySpelling = input.Spelling{Again: "send it again", Names: map[input.Option]string{
	input.Map:         "?map=",
	input.Set:         "?set=",
	input.Column:      "?column=",
	input.Sheet:       "?sheet=",
	input.Timezone:    "?timezone=",
	input.DateOrder:   "?date_order=",
	input.DecimalMark: "?decimal_mark=",
	input.Encoding:    "?encoding=",
}}

// spellingFor returns querySpelling, unless the caller has said what its own user calls the options.
func spellingFor(c *route.Call) input.Spelling {
	given, err := url.ParseQuery(c.Request.Header.Get(types.OptionNamesHeader))
	if err != nil || len(given) == 0 {
		return querySpelling
	}
	spelling := input.Spelling{Names: maps.Clone(querySpelling.Names)}
	for option := range spelling.Names {
		spelling.Names[option] = cmp.Or(input.Shorten(given.Get(string(option))), spelling.Names[option])
	}
	return spelling
}

// warningsOf returns the remarks on a body that may mean a wrong result, or a row that was passed over.
func warningsOf(outcome *input.Report, spelling input.Spelling) (warnings []string) {
	passedOver := []*input.Remark{table.AboveHeader, table.Totals, table.Comment}
	for _, note := range spelling.Notes(outcome.Notes) {
		if note.Warning || note.OnFile || slices.Contains(passedOver, note.Remark) {
			warnings = append(warnings, report.Remark(note))
		}
	}
	return warnings
}
