package input

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Spelling is how one front end words the readers' advice. The zero value is the command line's.
type Spelling struct {
	// Names has the front end's name for each option. An option that it lacks is spelled as a flag: --date-order.
	// A value follows a name after a space, or directly if the name ends in an equals sign.
	Names map[Option]string
	// Again replaces "export it again", for a front end whose input is no export.
	Again string
}

// phrase is a part of a message whose text depends on the front end.
type phrase interface {
	word(Spelling) string
}

// Again stands, among the arguments of Errorf, for the advice to produce the input once more.
var Again again

type again struct{}

func (again) word(s Spelling) string { return cmp.Or(s.Again, "export it again") }

func (o Option) word(s Spelling) string { return s.Name(o) }

// Name returns the front end's name for an option.
func (s Spelling) Name(o Option) string {
	if name := s.Names[o]; name != "" {
		return name
	}
	return "--" + strings.ReplaceAll(string(o), "_", "-")
}

func (a Advice) word(s Spelling) string {
	text := a.Option.word(s)
	if !strings.HasSuffix(text, "=") {
		text += " "
	}
	if a.Field != "" {
		text += a.Field + "="
	}
	return text + a.Value
}

// String returns the command line's spelling.
func (a Advice) String() string { return a.word(Spelling{}) }

// Text returns the message of a reader's error, or of any error that wraps one.
func (s Spelling) Text(err error) string {
	inner, hasAdvice := errors.AsType[wordable](err)
	if !hasAdvice {
		return err.Error()
	}
	before, after, isQuoted := strings.Cut(err.Error(), inner.Error())
	if !isQuoted {
		return err.Error()
	}
	return before + inner.word(s) + after
}

type wordable interface {
	error
	phrase
}

// Err returns an error that wraps a reader's, and whose message is its Text. It returns nil for nil.
func (s Spelling) Err(err error) error {
	if err == nil {
		return nil
	}
	return &wordedError{text: s.Text(err), cause: err}
}

type wordedError struct {
	text  string
	cause error
}

func (e *wordedError) Error() string { return e.text }
func (e *wordedError) Unwrap() error { return e.cause }

// word keeps the first front end's words, for an error that passes through another.
func (e *wordedError) word(Spelling) string { return e.text }

func (s Spelling) sprintf(format string, args []any) string {
	worded := slices.Clone(args)
	for i, arg := range args {
		switch part := arg.(type) {
		case phrase:
			worded[i] = part.word(s)
		case error:
			worded[i] = s.Text(part)
		}
	}
	return fmt.Sprintf(format, worded...)
}
