// Package registry fetches schemas from a registry that has the API of Confluent's.
package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/brisk/brisk/internal/base/login"
	"github.com/brisk/brisk/internal/config"
)

// The limits of one schema, together with all that it refers to.
const (
	MaxBytes      = 4 << 20
	MaxReferences = 500
	MaxDepth      = 32
)

var (
	// ErrNotFound is the registry's own word that it lacks a schema, unlike a 404 from a proxy or for a wrong path.
	ErrNotFound = errors.New("the registry does not have it")
	// ErrOverLimit is wrapped by the error for a schema that is past a limit.
	ErrOverLimit = errors.New("it is past the limit")
)

// Schema is one with all that it refers to.
type Schema struct {
	// Type is AVRO, PROTOBUF or JSON.
	Type, Text string
	// Imports come each after those that it refers to.
	Imports []Import
	// Bytes is the size of the replies that it came in.
	Bytes int
}

// Import is a schema that another refers to by a name: an Avro type's, or a Protobuf file's.
type Import struct{ Name, Text string }

type reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

type reply struct {
	Type       string      `json:"schemaType"`
	Text       string      `json:"schema"`
	References []reference `json:"references"`
	ErrorCode  int         `json:"error_code"`
}

// Client asks one registry, and keeps no schema.
type Client struct {
	settings *config.Registry
	base     *url.URL
	http     *http.Client
	// tokens is nil without OAuth.
	tokens *login.Tokens
}

// Open sends no request.
func Open(k *config.Kafka) (*Client, error) {
	r := &k.Registry
	base, err := url.Parse(r.URL)
	if err != nil {
		return nil, errors.New("kafka.registry.url is not a URL")
	}
	certificates, err := login.TLS("kafka.registry", r.CA, r.Cert, r.Key)
	if err != nil {
		return nil, err
	}
	c := &Client{settings: r, base: base, http: login.HTTPClient(certificates)}
	if r.UsesOAuth {
		c.tokens, err = login.NewTokens("kafka.oauth", k.OAuth)
	}
	return c, err
}

// Check fails unless a registry answers at the URL, and takes the credentials.
func (c *Client) Check(ctx context.Context) error {
	// Unlike a list of subjects, this needs no more rights than reading does. No schema has the id.
	_, err := c.get(ctx, c.base.JoinPath("schemas/ids/2147483647"), &Schema{})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// Fetch takes a schema's id in digits, or its GUID.
func (c *Client) Fetch(ctx context.Context, id string) (*Schema, error) {
	kind := "ids"
	if _, err := strconv.Atoi(id); err != nil {
		kind = "guids"
	}
	schema := &Schema{Type: "AVRO"}
	root, err := c.get(ctx, c.base.JoinPath("schemas", kind, id), schema)
	if err != nil {
		return nil, err
	}
	schema.Text = root.Text
	if root.Type != "" {
		schema.Type = root.Type
	}
	if schema.Type == "JSON" {
		return schema, nil // JSON is read without its schema.
	}
	return schema, c.addImports(ctx, schema, root.References, map[reference]bool{}, 1)
}

func (c *Client) addImports(
	ctx context.Context, s *Schema, wanted []reference, seen map[reference]bool, depth int,
) error {
	for _, ref := range wanted {
		if seen[ref] {
			continue
		}
		seen[ref] = true
		if depth > MaxDepth || len(seen) > MaxReferences {
			return fmt.Errorf("%w of %d references, %d deep", ErrOverLimit, MaxReferences, MaxDepth)
		}
		link := c.base.JoinPath("subjects", url.PathEscape(ref.Subject), "versions", strconv.Itoa(ref.Version))
		// Old messages outlast the deletion of their schema's version.
		link.RawQuery = "deleted=true"
		found, err := c.get(ctx, link, s)
		if err != nil {
			return fmt.Errorf("it refers to version %d of %.200q: %w", ref.Version, ref.Subject, err)
		}
		if err := c.addImports(ctx, s, found.References, seen, depth+1); err != nil {
			return err
		}
		s.Imports = append(s.Imports, Import{ref.Name, found.Text})
	}
	return nil
}

// get adds the reply's size to that of the schema.
func (c *Client) get(ctx context.Context, link *url.URL, s *Schema) (*reply, error) {
	request, err := c.newRequest(ctx, link)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("the registry cannot be reached; check kafka.registry.url and kafka.registry.ca: %w",
			err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(MaxBytes-s.Bytes+1)))
	if err != nil {
		return nil, fmt.Errorf("the registry's reply has broken off: %w", err)
	}
	s.Bytes += len(body)
	var found reply
	malformed := json.Unmarshal(body, &found)
	// These are the codes for a subject, a version and a schema that are not found.
	isMissing := found.ErrorCode >= 40401 && found.ErrorCode <= 40403
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		if c.tokens != nil {
			c.tokens.Forget()
		}
		return nil, fmt.Errorf("the registry refuses Brisk with status %d; check the credentials in kafka.registry, "+
			"and that they may read the topic's subjects", status)
	case status == http.StatusNotFound && isMissing:
		return nil, ErrNotFound
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		return nil, fmt.Errorf("the registry answers with status %d", status)
	case s.Bytes > MaxBytes:
		return nil, fmt.Errorf("%w of %d MiB", ErrOverLimit, MaxBytes>>20)
	case status != http.StatusOK || malformed != nil || found.Text == "":
		return nil, fmt.Errorf("the reply, with status %d, is not a schema registry's; check kafka.registry.url",
			status)
	}
	return &found, nil
}

func (c *Client) newRequest(ctx context.Context, link *url.URL) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, link.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/vnd.schemaregistry.v1+json, application/json")
	for name, value := range c.settings.Headers {
		request.Header.Set(name, value)
	}
	token := c.settings.Token
	if c.tokens != nil {
		token, err = c.tokens.Get(ctx)
		if err != nil {
			return nil, fmt.Errorf("%w; check kafka.oauth", err)
		}
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if c.settings.User != "" {
		request.SetBasicAuth(c.settings.User, c.settings.Password)
	}
	return request, nil
}
