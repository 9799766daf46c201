package events

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/refusal"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/catalogfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/ranking/catalogs"
	"github.com/brisk/brisk/internal/ranking/ingest"
)

// upload is a catalog file that was sent.
type upload struct {
	file    *source.File
	options input.Options
	// mayBeEmpty is set where the caller means to clear what the server has.
	mayBeEmpty bool
	origin     catalogs.Origin
	spelling   input.Spelling
}

// checkRows keeps a file that has lost its rows from clearing the catalog.
func (u *upload) checkRows(outcome *input.Report) error {
	if outcome.Rows > 0 || u.mayBeEmpty {
		return nil
	}
	return errors.New("the body has a header but no rows; " + curlAdvice +
		". To clear the catalog, send it over HTTP with ?allow_empty=true")
}

type catalogChange func(context.Context, *upload) (catalogs.Size, *input.Report, error)

func invalidCatalog(format string, args ...any) *types.Problem {
	return route.NewProblem(http.StatusUnprocessableEntity, string(refusal.BadCatalog), format, args...)
}

func (u *upload) unreadable(err error) (catalogs.Size, *input.Report, error) {
	return catalogs.Size{}, nil, asBadInput(u.spelling.Err(err), invalidCatalog)
}

// changeCatalog returns the handler that keeps a body for a change to read. Its format is told by content.
func (h *Handler) changeCatalog(uploads *catalogUploads, change catalogChange) func(*route.Call) error {
	return func(c *route.Call) error {
		schema := catalogfile.Schema
		if strings.HasSuffix(c.Route.Path, "categories") {
			schema = catalogfile.CategorySchema
		}
		options, err := tableOptions(c, schema)
		if err != nil {
			return err
		}
		part, err := importPart(c)
		if err != nil {
			return err
		}
		if part.ID != "" || c.Route.Method == http.MethodPut {
			intendImport(c, part, action.Details{})
		} else {
			c.IntendSteady(action.Details{})
		}
		body := source.Spool{Shared: &uploads.spooledBytes}
		defer body.Close() //nolint:errcheck // only a copy
		if err := c.CopyCatalog(&body); err != nil {
			return err
		}
		ctx := c.Request.Context()
		if err := uploads.reading.Acquire(ctx); err != nil {
			return err
		}
		defer uploads.reading.Release()
		file, err := source.Received(ctx, bodyName, &body, body.Size(), encoding(c))
		if err != nil {
			return asBadInput(spellingFor(c).Err(err), invalidCatalog)
		}
		defer file.Close()
		sent := &upload{
			file, options, c.Query.Get("allow_empty") == "true", catalogs.Origin{ImportID: part.ID}, spellingFor(c),
		}
		size, outcome, err := h.asImport(ctx, part, change, sent)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			return err
		}
		c.Note(action.Details{"rows": outcome.Rows, "products": size.Products, "categories": size.Categories})
		return c.Reply(types.CatalogReply{
			Rows:       outcome.Rows,
			Columns:    outcome.Columns,
			Products:   size.Products,
			Categories: size.Categories,
			Warnings:   warningsOf(outcome, sent.spelling),
			ImportID:   part.ID,
		})
	}
}

// asImport makes a change, and lists it if it belongs to an import. A file that is refused is not listed.
func (h *Handler) asImport(
	ctx context.Context, part ingest.ImportPart, change catalogChange, sent *upload,
) (catalogs.Size, *input.Report, error) {
	if part.ID == "" {
		return change(ctx, sent)
	}
	if err := h.service.Imports.CheckOpen(ctx, part.ID); err != nil {
		return catalogs.Size{}, nil, err
	}
	size, outcome, err := change(ctx, sent)
	if err != nil {
		return size, outcome, err
	}
	part.IsCatalog = true
	return size, outcome, h.service.Imports.Add(context.WithoutCancel(ctx), part)
}

func (h *Handler) replaceProducts(
	ctx context.Context, u *upload,
) (size catalogs.Size, outcome *input.Report, err error) {
	size, err = h.service.Catalog.ReplaceProducts(ctx, u.origin,
		func(tree *catalog.Tree) (built *catalog.Catalog, err error) {
			built, outcome, err = catalogfile.ReadWhole(u.file, u.options, tree)
			if err == nil {
				err = u.checkRows(outcome)
			}
			return built, u.spelling.Err(err)
		})
	return size, outcome, err
}

func (h *Handler) patchProducts(ctx context.Context, u *upload) (catalogs.Size, *input.Report, error) {
	changes, outcome, err := catalogfile.ReadChanges(u.file, u.options)
	if err == nil {
		err = u.checkRows(outcome)
	}
	if err != nil {
		return u.unreadable(err)
	}
	size, err := h.service.Catalog.PatchProducts(ctx, u.origin, changes)
	return size, outcome, err
}

func (h *Handler) replaceCategories(ctx context.Context, u *upload) (catalogs.Size, *input.Report, error) {
	tree, outcome, err := catalogfile.ReadDistinctCategories(u.file, u.options)
	if err == nil {
		err = u.checkRows(outcome)
	}
	if err != nil {
		return u.unreadable(err)
	}
	size, err := h.service.Catalog.ReplaceCategories(ctx, u.origin, tree)
	return size, outcome, err
}

func (h *Handler) patchCategories(ctx context.Context, u *upload) (catalogs.Size, *input.Report, error) {
	changes, outcome, err := catalogfile.ReadDeclared(u.file, u.options)
	if err == nil {
		err = u.checkRows(outcome)
	}
	if err != nil {
		return u.unreadable(err)
	}
	size, err := h.service.Catalog.PatchCategories(ctx, u.origin, changes)
	return size, outcome, err
}
