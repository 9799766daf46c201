package route

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/input/catalogfile"
)

const (
	// SmallBody is the limit of a body that has only a few options.
	SmallBody = 4 << 10
	// shopperBody has room for a solved challenge, and for a page's signals.
	shopperBody = 32 << 10
)

var (
	// ErrIncompleteBody refuses a request whose sender has stalled or gone.
	ErrIncompleteBody = NewProblem(http.StatusBadRequest, "incomplete_body",
		"the body stopped before its end; send it again")

	// Strictly is for operators and checkouts, whose misspelt field must not pass for an absent one.
	Strictly = json.JoinOptions(json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true))
	// Leniently is for pages, which may be of a later release than the server.
	Leniently = json.DefaultOptionsV2()
)

// ReadBody returns a body of up to limit bytes, without its byte-order mark.
func (c *Call) ReadBody(limit int64) ([]byte, error) { return c.readBody(c, limit) }

func (c *Call) readBody(from io.Reader, limit int64) ([]byte, error) {
	var body bytes.Buffer
	var err error
	declared := c.Request.ContentLength
	if declared <= limit {
		body.Grow(int(min(max(declared, 0), SmallBody)) + bytes.MinRead)
		_, err = body.ReadFrom(io.LimitReader(from, limit+1))
	}
	if max(declared, int64(body.Len())) > limit {
		return nil, TooLarge("the body is past the limit of %d bytes", limit)
	}
	return bytes.TrimPrefix(body.Bytes(), []byte("\xef\xbb\xbf")), err
}

// readShopperBody sets c.Body. It reads within the server's one deadline for a request, and before a slot is taken, so
// that slow strangers delay nobody.
func (c *Call) readShopperBody() (err error) {
	c.Body, err = c.readBody(c.Request.Body, shopperBody)
	if _, isProblem := errors.AsType[*types.Problem](err); err != nil && !isProblem {
		return ErrIncompleteBody
	}
	return err
}

// ReadJSON decodes a body of up to limit bytes.
func (c *Call) ReadJSON(into any, limit int64, options json.Options) error {
	body, err := c.ReadBody(limit)
	if err != nil {
		return err
	}
	return DecodeJSON(body, into, options)
}

// DecodeJSON takes an empty body for an empty object.
func DecodeJSON(body []byte, into any, options json.Options) error {
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	if err := json.Unmarshal(body, into, options); err != nil {
		return InvalidBody("the body %.200s; /openapi.json says what it takes", describeJSONError(err))
	}
	return nil
}

func describeJSONError(err error) string {
	semantic, isSemantic := errors.AsType[*json.SemanticError](err)
	switch {
	case isSemantic && errors.Is(err, json.ErrUnknownName):
		return "has the unknown field " + string(semantic.JSONPointer[1:])
	case isSemantic && semantic.JSONPointer != "":
		return "has a value of the wrong type or size at " + string(semantic.JSONPointer[1:])
	case errors.Is(err, jsontext.ErrDuplicateName):
		return "has one field twice"
	}
	return "is not a JSON object in UTF-8"
}

// IsPacked reports whether the request says that its body is compressed. It refuses a compression that cannot be
// recognised by its content.
func (c *Call) IsPacked() (bool, error) {
	switch strings.ToLower(c.Request.Header.Get("Content-Encoding")) {
	case "", "identity":
		return false, nil
	case "gzip", "x-gzip", "zstd":
		return true, nil
	}
	const advice = "Content-Encoding takes gzip or zstd"
	return false, NewProblem(http.StatusUnsupportedMediaType, "unsupported_encoding", advice)
}

var errCatalogTooLarge = TooLarge("the catalog is past the limit of 64 GiB; compress it with gzip")

// CopyCatalog copies a body that is a catalog's file, as it was sent.
func (c *Call) CopyCatalog(to io.Writer) error {
	if _, err := c.IsPacked(); err != nil {
		return err
	}
	if strings.HasPrefix(strings.ToLower(c.Request.Header.Get("Content-Type")), "multipart/") {
		return NewProblem(http.StatusUnsupportedMediaType, "unsupported_type",
			"the body must be the file itself, and no form; with curl, use --data-binary")
	}
	if c.Request.ContentLength > catalogfile.MaxBytes {
		return errCatalogTooLarge
	}
	size, err := io.Copy(to, io.LimitReader(c, catalogfile.MaxBytes+1))
	if size > catalogfile.MaxBytes {
		return errCatalogTooLarge
	}
	return err
}
