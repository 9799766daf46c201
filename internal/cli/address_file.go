package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/mail"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/mail/mailbox"
)

// maxListed bounds the addresses of one file.
const maxListed = 1_000_000

var addressSchema = table.NewSchema([]table.Field{{Name: "email", Headers: []string{
	"email emailaddress emailadresse mail courriel adresseemail correo correoelectronico",
	"customeremail contactemail billingemail useremail email1value",
}}}, []int{0})

// addressList has one address for each mailbox, as it was first spelt.
type addressList struct {
	addresses []string
	isListed  map[string]bool
	// repeats counts the addresses of a mailbox that was listed already.
	repeats int
}

// readAddresses reads a table with a column email, or a text with an address on each line.
func readAddresses(path string, stdin io.Reader) (*addressList, error) {
	file, err := source.Open(path, stdin, "")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	list := &addressList{isListed: map[string]bool{}}
	isTable, err := list.readTable(file)
	if !isTable && (file.Format == source.XLSX || file.Format == source.Parquet || file.Format == source.JSON) {
		err = fmt.Errorf("it needs one column with the header email: %w", err)
	} else if !isTable {
		err = list.readLines(file)
	}
	if err == nil && len(list.addresses) == 0 {
		err = errors.New("it has no addresses")
	}
	if err != nil {
		// The readers of tables name the file themselves.
		cause := strings.Replace(err.Error(), file.Name+": ", "", 1)
		return nil, fmt.Errorf("%s: %s; nobody was invited", file.Name, cause)
	}
	return list, nil
}

func (l *addressList) readTable(file *source.File) (isTable bool, _ error) {
	people, err := table.Open(file, addressSchema, input.Options{})
	if err != nil {
		return false, err
	}
	defer people.Close()
	columns, err := people.Bind(addressSchema)
	if err != nil {
		return false, err
	}
	_, err = people.Scan(1, func(_ int, rows *table.Rows) error {
		for rows.Next() {
			text := rows.Cell(columns.First(0))
			if _, isTotals := rows.Label(); isTotals && !strings.Contains(text, "@") {
				continue
			}
			if err := l.add(text); err != nil {
				return fmt.Errorf("line %d: %w", rows.Line(), err)
			}
		}
		return rows.Err()
	})
	return true, err
}

func (l *addressList) readLines(file *source.File) error {
	text, err := file.Text()
	if err != nil {
		return err
	}
	defer text.Close()
	lines := bufio.NewScanner(text)
	lines.Split(source.ScanLines)
	for number := 1; lines.Scan(); number++ {
		if err := l.add(strings.Trim(lines.Text(), ",; \t")); err != nil {
			return fmt.Errorf("line %d: %w (the file takes one on each line, or one column with the header email)",
				number, err)
		}
	}
	return lines.Err()
}

// add passes over an empty cell, as a customer without an address has.
func (l *addressList) add(text string) error {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	address := strings.TrimPrefix(strings.Trim(strings.TrimSpace(text), `"`), "mailto:")
	if named, err := mail.ParseAddress(text); err == nil && strings.Contains(text, "<") {
		address = named.Address
	}
	parsed, err := mailbox.Parse(address)
	switch {
	case err != nil:
		return fmt.Errorf("%.80q %w", text, err)
	case l.isListed[parsed.ID]:
		l.repeats++
	case len(l.addresses) == maxListed:
		return fmt.Errorf("it has more than the limit of %d addresses", maxListed)
	default:
		l.isListed[parsed.ID] = true
		l.addresses = append(l.addresses, parsed.Address)
	}
	return nil
}
