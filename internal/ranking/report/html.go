package report

import (
	"bufio"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"iter"
	"math"
	"slices"

	"github.com/brisk/brisk/internal/catalog"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string

	pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
		"percent": func(share float64) int { return max(int(math.Round(100*share)), 1) },
	}).Parse(pageSource))
)

// htmlNode is a category that has a list.
type htmlNode struct {
	// Anchor is a number, since ids are users' text.
	Anchor   int
	Name     string
	Total    int
	Children []*htmlNode
	IsOpen   bool

	category catalog.Category
	parent   *htmlNode
}

type htmlList struct {
	*htmlNode
	Ancestors []*htmlNode
	Extent    string
	Rows      []shownRow
}

// WriteHTML writes one page with the tree and every list. It loads nothing, and needs its script only to find a product.
func (p *Page) WriteHTML(w io.Writer) error {
	tree := p.Catalog.Tree
	top := &htmlNode{}
	var nodes []*htmlNode
	byCategory := map[catalog.Category]*htmlNode{}
	const smallTree = 40
	categories := p.categories((*catalog.Tree).Outline)
	for i, category := range categories {
		node := &htmlNode{Anchor: i, Name: tree.Name(category), Total: p.Lists[category].Total, IsOpen: i == 0 ||
			len(categories) <= smallTree, category: category, parent: top}
		// A fallback can give a category a list while its parent has none.
		for above := category; above != catalog.Root && node.parent == top; {
			above = tree.Parent(above)
			if byCategory[above] != nil {
				node.parent = byCategory[above]
			}
		}
		node.parent.Children = append(node.parent.Children, node)
		nodes = append(nodes, node)
		byCategory[category] = node
	}

	lists := func(yield func(htmlList) bool) {
		for _, node := range nodes {
			list := htmlList{htmlNode: node, Extent: p.extent(node.category), Rows: p.shownRows(&p.Lists[node.category])}
			for above := node.parent; above != top; above = above.parent {
				list.Ancestors = append(list.Ancestors, above)
			}
			slices.Reverse(list.Ancestors)
			if !yield(list) {
				return
			}
		}
	}
	scriptHash := sha256.Sum256([]byte(pageScript))
	out := bufio.NewWriter(w)
	err := pageTemplate.Execute(out, map[string]any{
		"Title": titles[p.Kind], "Rules": Rules(&p.Request), "Tree": top.Children, "Lists": iter.Seq[htmlList](lists),
		"ShowsScore": p.showsScore(), "ShowsMoves": p.Kind == Movers,
		// Both are our own files.
		"Style": template.CSS(pageStyle), "Script": template.JS(pageScript),
		"ScriptHash": base64.StdEncoding.EncodeToString(scriptHash[:]),
	})
	if err != nil {
		return err
	}
	return out.Flush()
}
