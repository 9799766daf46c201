package input_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/testenv"
)

func TestEachFrontEndWordsTheAdviceAndLeavesTheUsersTextAlone(t *testing.T) {
	problem := input.Errorf("has two readings; give %v or %v, or %v", input.DateOrder.To("dmy"), input.LeaveOut("time"),
		input.Again)
	fault := input.CellError("--date-order", "01/02/2026", input.Fatal(problem))
	fault.File = "orders.csv"
	fault.Line = 7
	err := fmt.Errorf("import: %w", fault)
	query := input.Spelling{
		Names: map[input.Option]string{input.DateOrder: "date_order=", input.Map: "map="},
		Again: "send it again",
	}
	const located = `import: orders.csv: line 7: "--date-order": "01/02/2026" has two readings; `

	for name, c := range map[string]struct{ got, want string }{
		"as flags":   {got: err.Error(), want: "give --date-order dmy or --map time=, or export it again"},
		"as a query": {got: query.Text(err), want: "give date_order=dmy or map=time=, or send it again"},
		"as the first front end has worded it": {
			got: input.Spelling{}.Text(query.Err(err)), want: "give date_order=dmy or map=time=, or send it again",
		},
	} {
		t.Run(name, func(t *testing.T) { testenv.Same(t, c.got, located+c.want) })
	}
	if row, isBadRow := input.AsBadRow(query.Err(err)); !isBadRow || !row.Fatal {
		t.Errorf("the worded error has lost its fault: %+v", row)
	}
}

func TestAnErrorWithAdviceWrapsItsCauses(t *testing.T) {
	err := input.InFile("orders.csv", input.Errorf("the time %v; give %v", input.ErrEmpty, input.NameColumn("time")))
	testenv.Same(t, err.Error(), "orders.csv: the time is empty; give --map time=COLUMN")
	testenv.Same(t, errors.Is(err, input.ErrEmpty), true)
}
