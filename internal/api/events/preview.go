package events

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/catalogfile"
	"github.com/brisk/brisk/internal/input/filekind"
	"github.com/brisk/brisk/internal/input/orderfile"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/input/table"
)

// previewedRows is how many rows a preview shows.
const previewedRows = 5

var schemaOfKind = map[filekind.Kind]*table.Schema{
	filekind.Unclear:    orderfile.Fields,
	filekind.Orders:     orderfile.Fields,
	filekind.Products:   catalogfile.Schema,
	filekind.Categories: catalogfile.CategorySchema,
}

func (h *Handler) previewRoute() *route.Route {
	return &route.Route{
		Method: http.MethodPost, Path: "/v1/imports/preview", Name: "previewFile",
		Summary:        "Say what a file is and how it would be read, and store nothing",
		Scope:          config.ScopeAdmin,
		ChangesNothing: true,
		Parameters:     slices.Concat([]string{"kind", "set", "sheet"}, tableParameters),
		Accepts:        []string{anyFile},
		Reply:          types.FilePreview{},
		Slots:          make(route.Semaphore, 4),
		Handle:         h.preview,
	}
}

// previewing is the reading of one file for its preview.
type previewing struct {
	*Handler
	call    *route.Call
	memory  claim
	options input.Options
	bad     faults
	reply   types.FilePreview
}

func (h *Handler) preview(c *route.Call) (err error) {
	kind := filekind.Kind(c.Query.Get("kind"))
	schema := schemaOfKind[kind]
	if schema == nil {
		return route.BadParameter("kind takes orders, products or categories")
	}
	p := &previewing{Handler: h, call: c, memory: claim{total: &h.bodyBytes}}
	defer p.memory.release()
	p.options, err = tableOptions(c, schema)
	if err != nil {
		return err
	}
	body, err := p.memory.readEventBody(c)
	if err != nil {
		return err
	}
	err = p.read(body, kind)
	if _, isRefusal := errors.AsType[*types.Problem](err); isRefusal || c.Request.Context().Err() != nil {
		return cmp.Or(c.Request.Context().Err(), err)
	}
	if err != nil {
		p.reply.Problem = querySpelling.Text(err)
	}
	p.reply.BadRows = p.bad.count
	p.reply.Faults = p.bad.named
	p.reply.MaySkip = err == nil && p.bad.maySkip(p.reply.Rows)
	return c.Reply(p.reply)
}

// read takes the kind that the caller has chosen, if any.
func (p *previewing) read(body []byte, chosen filekind.Kind) error {
	ctx := p.call.Request.Context()
	file, err := source.ReceivedFileOrZIP(ctx, bodyName, bytes.NewReader(body), int64(len(body)), encoding(p.call))
	if err != nil {
		return err
	}
	defer file.Close()
	if file.Format == source.ZIP && file.TablesSize() > maxEventBytes {
		return errTooLarge
	}
	if file.Format == source.ZIP && file.Tables() == 1 {
		file, err = file.Table(0, false)
		if err != nil {
			return err
		}
		defer file.Close()
	}
	seems, err := p.kindOf(file)
	kind := cmp.Or(chosen, seems)
	p.reply.SeemsTo = string(seems)
	p.reply.Kind = string(kind)
	if kind == filekind.Unclear || err != nil && file.Format == source.ZIP {
		return err
	}
	p.options.OnBadRow = p.bad.add
	switch kind {
	case filekind.Orders:
		return p.readOrders(file)
	case filekind.Products:
		return p.readProducts(file)
	}
	return p.readCategories(file)
}

// kindOf refuses a ZIP that has anything but orders, since its files are stored together.
func (p *previewing) kindOf(file *source.File) (kind filekind.Kind, err error) {
	if file.Format != source.ZIP {
		kind, p.reply.Header, err = filekind.Of(file, p.options)
		return kind, err
	}
	kind = filekind.Orders
	for index := range file.Tables() {
		inner, err := file.Table(index, false)
		if err != nil {
			continue // Reading the orders reports it.
		}
		own, err := p.kindOf(inner)
		inner.Close()
		if own == filekind.Products || own == filekind.Categories {
			return filekind.Unclear, input.Errorf("%s lists %s; unpack the ZIP, and add its files one by one",
				strings.TrimPrefix(inner.Name, bodyName+"/"), own)
		}
		if own == filekind.Unclear && err == nil {
			kind = filekind.Unclear
		}
	}
	return kind, nil
}

func (p *previewing) noteOutcome(outcome *input.Report) {
	p.reply.Form = outcome.Form
	p.reply.Columns = outcome.Headers
	if outcome.Notes != nil {
		p.reply.Warnings = warningsOf(outcome, querySpelling)
	}
}

func (p *previewing) addRow(row types.PreviewRow) {
	if len(p.reply.FirstRows) < previewedRows {
		for _, text := range []*string{&row.ID, &row.Name, &row.Category, &row.OrderID} {
			*text = strings.Clone(*text)
		}
		p.reply.FirstRows = append(p.reply.FirstRows, row)
	}
}

// withCatalog runs work on the stored catalog, unless that is damaged.
func (p *previewing) withCatalog(work func(stored *catalog.Catalog) error) error {
	var scope refcount.Scope
	defer scope.Release()
	stored, err := p.service.Catalog.Listed(p.call.Request.Context(), &scope)
	if err != nil {
		problem, _ := route.AsProblem(err)
		return problem
	}
	return work(stored)
}

func (p *previewing) readProducts(file *source.File) error {
	return p.withCatalog(func(stored *catalog.Catalog) error {
		known := 0
		p.reply.KnownRows = &known
		outcome, err := catalogfile.EachChange(file, p.options, func(row *catalog.Row) error {
			p.reply.Rows++
			if stored.Resolve(row.ID) != catalog.Unlisted {
				known++
			}
			p.addRow(types.PreviewRow{ID: row.ID, Name: row.Name, Category: row.Category})
			return nil
		})
		if outcome != nil {
			p.noteOutcome(outcome)
		}
		return err
	})
}

func (p *previewing) readCategories(file *source.File) error {
	tree, outcome, err := catalogfile.ReadDistinctCategories(file, p.options)
	if err != nil {
		return err
	}
	p.noteOutcome(outcome)
	return p.withCatalog(func(stored *catalog.Catalog) error {
		known := 0
		p.reply.KnownRows = &known
		for _, category := range tree.Outline()[1:] {
			p.reply.Rows++
			if _, isKnown := stored.Tree.Find(tree.ID(category)); isKnown {
				known++
			}
			p.addRow(types.PreviewRow{ID: tree.ID(category), Name: tree.Name(category), Category: tree.Path(tree.Parent(category))})
		}
		return nil
	})
}
