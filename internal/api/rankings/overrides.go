package rankings

import (
	"net/http"
	"unicode/utf8"

	"github.com/brisk/brisk/internal/action"
	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/catalogs"
)

func (h *Handler) overrideRoutes() []*route.Route {
	routes := []*route.Route{{
		Method: http.MethodGet, Path: "/v1/overrides", Name: "listOverrides",
		Summary: "The products and tags that are kept out of the lists",
		Scope:   config.ScopeRead,
		Reply:   types.Overrides{},
		Handle:  h.listOverrides,
	}}
	// An override waits for a catalog that is being read, which may take minutes.
	slots := make(route.Semaphore, 64)
	for _, kind := range []struct {
		path, name, what string
		subject          func(id string) catalogs.Subject
	}{
		{"/v1/overrides/{id}", "Override", "a product", func(id string) catalogs.Subject {
			return catalogs.Subject{Product: cell.Trim(id)}
		}},
		{"/v1/overrides/tags/{id}", "TagOverride", "all products with a tag", func(tag string) catalogs.Subject {
			return catalogs.Subject{Tag: order.Keyword(tag)}
		}},
	} {
		routes = append(routes, &route.Route{
			Method: http.MethodPut, Path: kind.path, Name: "set" + kind.name,
			Summary: "Keep " + kind.what + " out of the lists, whatever catalogs and webhooks say",
			Scope:   config.ScopeAdmin,
			Body:    types.OverrideRequest{},
			Reply:   types.OverrideReceipt{},
			Slots:   slots,
			Handle:  func(c *route.Call) error { return h.setOverride(c, kind.subject(c.ID)) },
		}, &route.Route{
			Method: http.MethodDelete, Path: kind.path, Name: "remove" + kind.name,
			Summary: "Remove the override of " + kind.what,
			Scope:   config.ScopeAdmin,
			Reply:   types.Overrides{},
			Slots:   slots,
			Handle:  func(c *route.Call) error { return h.removeOverride(c, kind.subject(c.ID)) },
		})
	}
	return routes
}

func overrideOf(o catalogs.Override) types.Override {
	return types.Override{Product: o.Product, Tag: o.Tag, Hidden: o.IsHidden, SetAt: o.SetAt.String()}
}

func overridesOf(all catalogs.Overrides) []types.Override {
	listed := []types.Override{}
	for _, override := range all {
		listed = append(listed, overrideOf(override))
	}
	return listed
}

func (h *Handler) listOverrides(c *route.Call) error {
	all, err := h.service.Catalog.Overrides(c.Request.Context())
	return c.Answer(types.Overrides{Overrides: overridesOf(all)}, err)
}

func (h *Handler) setOverride(c *route.Call, subject catalogs.Subject) error {
	if name := subject.Product + subject.Tag; name == "" || len(name) > order.MaxIDBytes || !utf8.ValidString(c.ID) {
		return route.BadParameter("a product's id or a tag is text of 1 to %d bytes", order.MaxIDBytes)
	}
	var request types.OverrideRequest
	if err := c.ReadJSON(&request, route.SmallBody, route.Strictly); err != nil {
		return err
	}
	if request.Hidden == nil {
		return route.InvalidBody(`the body lacks "hidden"; send {"hidden": true}`)
	}
	if subject.Tag != "" && !*request.Hidden {
		return route.InvalidBody("the override of a tag can only hide; to show its products again, send DELETE")
	}
	c.Intend(action.Details{"hidden": *request.Hidden})
	ctx := c.Request.Context()
	override, err := h.service.Catalog.SetOverride(ctx, subject, *request.Hidden)
	if err != nil {
		return err
	}
	covered, err := h.service.Catalog.Covered(ctx, subject)
	c.Note(action.Details{"products": covered})
	return c.Answer(types.OverrideReceipt{Override: overrideOf(override), Products: covered}, err)
}

func (h *Handler) removeOverride(c *route.Call, subject catalogs.Subject) error {
	if err := h.service.Catalog.RemoveOverride(c.Request.Context(), subject); err != nil {
		return err
	}
	return h.listOverrides(c)
}
