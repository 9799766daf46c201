package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

func TestAListOfAddressesIsReadAsPeopleSaveIt(t *testing.T) {
	const both = "[Ann@example.com bo@example.com]"
	for text, want := range map[string]string{
		"Ann@example.com\nbo@example.com":                                        both,
		"\ufeffAnn@example.com,\r\n\r\nann+2@example.com\r\nBo <bo@example.com>": both,
		"Email\nAnn@example.com\nbo@example.com\n":                               both,
		"Customers\n\nName;E-Mail\nAnn;Ann@example.com\nCy;\nBo;bo@example.com":  both,
		"Name,Email\nAnn,Ann@example.com\nBo,bo.example.com\n":                   `line 3: "bo.example.com" is not`,
		"Ann,Ann@example.com\n":                                                  "one column with the header email",
		"Email\n":                                                                "no addresses",
	} {
		list, err := readAddresses("-", strings.NewReader(text))
		if err != nil {
			testenv.Contains(t, err.Error(), want)
		} else {
			testenv.Same(t, fmt.Sprint(list.addresses), want)
		}
	}
}
