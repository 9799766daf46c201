package rank

import "github.com/brisk/brisk/internal/ranking/count"

// Families returns which ids the request ranks as one product, for counting that needs to know.
func (r *Request) Families() *count.Families {
	return &count.Families{Catalog: r.Catalog, IsLeftOut: r.excludesVariant}
}
