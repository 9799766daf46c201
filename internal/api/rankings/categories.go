package rankings

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/brisk/brisk/internal/api/route"
	"github.com/brisk/brisk/internal/api/types"
	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/order"
)

func findCategory(tree *catalog.Tree, id string) (catalog.Category, error) {
	category, found := tree.Find(id)
	if !found {
		return 0, route.NewProblem(http.StatusNotFound, "unknown_category",
			"there is no category %q; /v1/categories lists them, and \"all\" holds every product", input.Shorten(id))
	}
	return category, nil
}

// categoryNames finds the categories of the last tree that it was asked about by what people call them.
type categoryNames struct {
	mutex sync.Mutex
	tree  *catalog.Tree
	// byName goes by order.Keyword. A name that several categories have stands for the broadest.
	byName map[string]catalog.Category
}

// find takes a category's path, its name, or a collection's handle.
func (n *categoryNames) find(tree *catalog.Tree, name string) (catalog.Category, bool) {
	if category, found := tree.Find(catalog.Collection.CategoryID(name)); found {
		return category, true
	}
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.tree != tree {
		n.tree = tree
		n.byName = map[string]catalog.Category{}
		categories := tree.ByID()
		slices.SortFunc(categories, tree.Compare)
		// Later entries replace earlier ones, so paths win over names, and broader categories over narrower ones.
		for _, label := range []func(catalog.Category) string{tree.Name, tree.Path} {
			for _, category := range slices.Backward(categories) {
				n.byName[strings.Clone(order.Keyword(label(category)))] = category
			}
		}
	}
	category, found := n.byName[order.Keyword(strings.Join(catalog.Levels(name), catalog.PathSeparator))]
	return category, found
}

func categoryOf(tree *catalog.Tree, category catalog.Category, ranked int) types.Category {
	described := types.Category{CategoryID: tree.ID(category), Name: tree.Name(category), Ranked: ranked}
	if category != catalog.Root {
		described.ParentID = new(tree.ID(tree.Parent(category)))
	}
	return described
}

// pathTo returns the way from the root to a category, both included.
func pathTo(tree *catalog.Tree, category catalog.Category, describe func(catalog.Category) types.Category) []types.Category {
	path := []types.Category{describe(category)}
	for category != catalog.Root {
		category = tree.Parent(category)
		path = append(path, describe(category))
	}
	slices.Reverse(path)
	return path
}

func renderCategories(r *reading) (any, error) {
	reply := &types.Categories{
		RunID:      r.Run.ID,
		ComputedAt: types.ComputedAt(&r.Run.Manifest),
		Boards:     r.served.BoardNames(),
		Regions:    append([]string{}, r.Regions()...),
		Categories: []types.Category{},
	}
	tree := r.Run.Tree()
	if r.call.Query.Get("parent") == "" {
		reply.Categories = make([]types.Category, 0, tree.Len())
		for _, category := range r.Run.Outline() {
			best := r.Best(category)
			reply.Categories = append(reply.Categories, categoryOf(tree, category, best.Len()))
		}
		return reply, nil
	}
	parent, err := r.category(r.call.Query.Get("parent"))
	if err != nil {
		return nil, err
	}
	for _, category := range r.Run.Outline() {
		if tree.Parent(category) == parent && category != catalog.Root {
			reply.Categories = append(reply.Categories, r.withAllLengths(category))
		}
	}
	reply.Path = pathTo(tree, parent, r.withAllLengths)
	reply.BoardDetails = r.boardDetails()
	return reply, nil
}

// withAllLengths lets a page offer only the lists that have something in them.
func (r *reading) withAllLengths(category catalog.Category) types.Category {
	best := r.Best(category)
	described := categoryOf(r.Run.Tree(), category, best.Len())
	described.Movers = new(r.Movers(category)).Len()
	described.NewReleases = new(r.NewReleases(category)).Len()
	return described
}

func (r *reading) boardDetails() (details []types.BoardDetails) {
	for _, name := range r.served.BoardNames() {
		visible := r.served.Board(name).Visible
		if visible == nil {
			continue
		}
		if view, err := visible.View(name, ""); err == nil {
			rules := view.Request.Board
			details = append(details, types.BoardDetails{
				Name: name, Window: rules.Window.String(), Metric: rules.Metric.String(),
				FallsBack: len(rules.FallbackWindows()) > 0, Ranked: new(view.Best(catalog.Root)).Len(),
			})
		}
	}
	return details
}
