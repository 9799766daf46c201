package topic

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/brisk/brisk/internal/input"
)

var (
	// typeName matches what a program would call a type of event, and no address, full name or phone number.
	typeName = regexp.MustCompile(`^[A-Za-z][\w.:/-]*$`)
	// quoted matches the ids and values that a problem's text may quote, and any e-mail address.
	quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\S*@\S*`)
)

// describe words a fault for the owner of a topic. It names the field, and quotes the message only with ShowsValues.
func (r *Reader) describe(fault *input.Error) error {
	bad := *fault
	problem := spelling.Text(bad.Problem)
	if !r.ShowsValues {
		problem = quoted.ReplaceAllString(problem, "…")
		bad.Column = quoted.ReplaceAllString(bad.Column, "…")
		if bad.Column != "type" || !typeName.MatchString(bad.Value) {
			bad.Value = ""
		}
	}
	bad.Problem = errors.New(problem)
	switch detail := spelling.Detail(&bad); {
	case bad.Column == "type":
		name := strings.TrimSpace("type " + input.Shorten(bad.Value))
		return errors.New(name + " is not a type of event; say what it means in kafka.types, or ignore it there")
	case strings.HasPrefix(problem, input.ErrEmpty.Error()):
		return errors.New(detail + "; " + r.adviceOnEmpty(bad.Column))
	default:
		return errors.New(detail)
	}
}

func (r *Reader) adviceOnEmpty(field string) string {
	if name := r.fields[field]; name != "" {
		return "kafka.map takes it from " + strconv.Quote(name) + ", which the message lacks"
	}
	return "if the message has it under another name, say so in kafka.map"
}

// spelling words the readers' advice as settings.
var spelling = input.Spelling{Names: map[input.Option]string{input.Map: "kafka.map"}}

// WordedNotes returns the remarks on the messages so far, with any advice as settings.
func (r *Reader) WordedNotes() []*input.Note { return spelling.Notes(r.Notes()) }
