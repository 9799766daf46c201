package cli

import (
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

func TestAFileOfPurchasesIsReadAsPeopleSaveIt(t *testing.T) {
	for name, c := range map[string]struct{ file, want string }{
		"other names":   {"Payment ID;User ID;SKU;Qty\r\np1;ann;a;2\r\np2;bo;a;1,0\r\n", "[{p1  ann a 2} {p2  bo a 1}]"},
		"a total":       {"payment_id,quantity\np1,1.0\nTotal,1\n", "[{p1    1}]"},
		"statuses":      {"id,PaymentIntent ID,Status\nch_1,pi_1,Paid\nch_2,pi_2,Failed\nch_3,pi_3,Refunded\n", "[{pi_1    0}]"},
		"Brisk's holds": {"id,user_id,state,payment_id\nhold_a,ann,sold,p1\nhold_b,bo,expired,\n", "[{p1 hold_a ann  0}]"},
		"an odd status": {"payment_id,status\np1,disputed\n", `line 2: the status "disputed" does not tell`},
		"half a unit":   {"payment_id,quantity\np1,1.5\n", "line 2: quantity takes a whole number"},
	} {
		t.Run(name, func(t *testing.T) {
			path := t.TempDir() + "/paid.csv"
			testenv.Must(t, os.WriteFile(path, []byte(c.file), 0o600))
			purchases, err := readPurchases(path, nil, newLog(io.Discard, true))
			testenv.Contains(t, fmt.Sprint(purchases, err), c.want)
		})
	}
}
