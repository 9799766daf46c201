package topic

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/brisk/brisk/internal/input/table"
)

var (
	flagAdvice = regexp.MustCompile(`(pass |with )--map`)
	// typeName matches what a program would call a type of event, and no address, full name or phone number.
	typeName = regexp.MustCompile(`^[A-Za-z][\w.:/-]*$`)
	// quoted matches the ids and values that a problem's text may quote, and any e-mail address.
	quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\S*@\S*`)
)

// describe words a fault for the owner of a topic. It names the field, and quotes the message only with ShowsValues.
func (r *Reader) describe(fault *table.RowError) error {
	bad := *fault
	if !r.ShowsValues {
		bad.Problem = quoted.ReplaceAllString(bad.Problem, "…")
		bad.Column = quoted.ReplaceAllString(bad.Column, "…")
		if bad.Column != "type" || !typeName.MatchString(bad.Value) {
			bad.Value = ""
		}
	}
	detail := bad.Detail()
	if bad.Column == "type" {
		name := strings.TrimSpace("type " + table.Shorten(bad.Value))
		detail = name + " is not a type of event; say what it means in kafka.types, or ignore it there"
	} else if strings.HasPrefix(bad.Problem, "is empty") {
		detail += "; " + r.adviceOnEmpty(bad.Column)
	}
	return errors.New(flagAdvice.ReplaceAllString(detail, "${1}kafka.map"))
}

func (r *Reader) adviceOnEmpty(field string) string {
	if name := r.fields[field]; name != "" {
		return "kafka.map takes it from " + strconv.Quote(name) + ", which the message lacks"
	}
	return "if the message has it under another name, say so in kafka.map"
}
