package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input/catalogfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
	"github.com/brisk/brisk/internal/ranking"
)

// CatalogReply says that a change of the catalog is on disk. It takes effect in the next run.
type CatalogReply struct {
	Rows       int64    `json:"rows" doc:"The rows that were read."`
	Columns    string   `json:"columns,omitempty" doc:"The columns that were chosen."`
	Products   int      `json:"products" doc:"The products that the catalog now has."`
	Categories int      `json:"categories" doc:"The categories that it now has, besides the root."`
	Warnings   []string `json:"warnings,omitempty"`
	ImportID   string   `json:"import_id,omitempty" doc:"The import that the request belongs to, if it has named one."`
}

// upload is a catalog file that was sent.
type upload struct {
	file    *source.File
	options table.Options
	// mayBeEmpty is set where the caller means to clear what the server has.
	mayBeEmpty bool
	origin     ranking.CatalogOrigin
}

// checkRows keeps a file that has lost its rows from clearing the catalog.
func (u *upload) checkRows(outcome *table.Report) error {
	if outcome.Rows > 0 || u.mayBeEmpty {
		return nil
	}
	return errors.New("the body has a header but no rows; " + curlAdvice + ". To clear the catalog, send it over HTTP with ?allow_empty=true")
}

type catalogChange func(context.Context, *upload) (ranking.CatalogSize, *table.Report, error)

func invalidCatalog(format string, args ...any) *Problem {
	return problemOf(http.StatusUnprocessableEntity, string(refusal.BadCatalog), format, args...)
}

func unreadable(err error) (ranking.CatalogSize, *table.Report, error) {
	return ranking.CatalogSize{}, nil, asBadInput(err, invalidCatalog)
}

// changeCatalog returns the handler that keeps a body for a change to read. Its format is told by content.
func (a *API) changeCatalog(uploads *catalogUploads, change catalogChange) func(*call) error {
	return func(c *call) error {
		schema := catalogfile.Schema
		if strings.HasSuffix(c.route.path, "categories") {
			schema = catalogfile.CategorySchema
		}
		options, err := c.tableOptions(schema)
		if err != nil {
			return err
		}
		part, err := c.importPart()
		if err != nil {
			return err
		}
		body := source.Spool{Shared: &uploads.spooledBytes}
		defer body.Close() //nolint:errcheck // only a copy
		if err := c.spool(&body); err != nil {
			return err
		}
		ctx := c.request.Context()
		if err := uploads.reading.take(ctx); err != nil {
			return err
		}
		defer uploads.reading.release()
		file, err := source.Received(ctx, bodyName, &body, body.Size(), c.encoding())
		if err != nil {
			return asBadInput(err, invalidCatalog)
		}
		defer file.Close()
		sent := &upload{file, options, c.query.Get("allow_empty") == "true", ranking.CatalogOrigin{ImportID: part.ID}}
		size, outcome, err := a.asImport(ctx, part, change, sent)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if refused, is := errors.AsType[*refusal.Error](err); is {
			return &refusal.Error{Code: refused.Code, Message: inQueryTerms(refused.Message)}
		} else if err != nil {
			return err
		}
		return c.reply(CatalogReply{outcome.Rows, outcome.Columns, size.Products, size.Categories, warningsOf(outcome), part.ID})
	}
}

// asImport makes a change, and lists it if it belongs to an import. A file that is refused is not listed.
func (a *API) asImport(
	ctx context.Context, part ranking.ImportPart, change catalogChange, sent *upload,
) (ranking.CatalogSize, *table.Report, error) {
	if part.ID == "" {
		return change(ctx, sent)
	}
	if err := a.service.CheckImport(ctx, part.ID); err != nil {
		return ranking.CatalogSize{}, nil, err
	}
	size, outcome, err := change(ctx, sent)
	if err != nil {
		return size, outcome, err
	}
	part.IsCatalog = true
	return size, outcome, a.service.ListImport(context.WithoutCancel(ctx), part)
}

func (c *call) spool(body *source.Spool) error {
	tooLarge := problemOf(http.StatusRequestEntityTooLarge, "too_large", "the catalog is past the limit of 64 GiB; compress it with gzip")
	if _, err := c.isPacked(); err != nil {
		return err
	}
	if strings.HasPrefix(strings.ToLower(c.request.Header.Get("Content-Type")), "multipart/") {
		return problemOf(http.StatusUnsupportedMediaType, "unsupported_type", "the body must be the file itself, and no form; with curl, use --data-binary")
	}
	if c.request.ContentLength > catalogfile.MaxBytes {
		return tooLarge
	}
	_, err := io.Copy(body, io.LimitReader(c, catalogfile.MaxBytes+1))
	if body.Size() > catalogfile.MaxBytes {
		return tooLarge
	}
	return err
}

func (a *API) replaceProducts(ctx context.Context, u *upload) (size ranking.CatalogSize, outcome *table.Report, err error) {
	size, err = a.service.ReplaceProducts(ctx, u.origin, func(tree *catalog.Tree) (built *catalog.Catalog, err error) {
		if built, outcome, err = catalogfile.ReadWhole(u.file, u.options, tree); err == nil {
			err = u.checkRows(outcome)
		}
		return built, err
	})
	return size, outcome, err
}

func (a *API) patchProducts(ctx context.Context, u *upload) (ranking.CatalogSize, *table.Report, error) {
	changes, outcome, err := catalogfile.ReadChanges(u.file, u.options)
	if err == nil {
		err = u.checkRows(outcome)
	}
	if err != nil {
		return unreadable(err)
	}
	size, err := a.service.PatchProducts(ctx, u.origin, changes)
	return size, outcome, err
}

func (a *API) replaceCategories(ctx context.Context, u *upload) (ranking.CatalogSize, *table.Report, error) {
	tree, outcome, err := catalogfile.ReadDistinctCategories(u.file, u.options)
	if err == nil {
		err = u.checkRows(outcome)
	}
	if err != nil {
		return unreadable(err)
	}
	size, err := a.service.ReplaceCategories(ctx, u.origin, tree)
	return size, outcome, err
}

func (a *API) patchCategories(ctx context.Context, u *upload) (ranking.CatalogSize, *table.Report, error) {
	changes, outcome, err := catalogfile.ReadDeclared(u.file, u.options)
	if err == nil {
		err = u.checkRows(outcome)
	}
	if err != nil {
		return unreadable(err)
	}
	size, err := a.service.PatchCategories(ctx, u.origin, changes)
	return size, outcome, err
}
