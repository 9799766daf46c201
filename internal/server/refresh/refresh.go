// Package refresh keeps a service's catalog equal to a file or a URL. After any fault the last good copy stays.
package refresh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/catalog"
	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/catalogfile"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/source"
	"github.com/brisk/brisk/internal/ranking"
	"github.com/brisk/brisk/internal/ranking/catalogs"
)

const (
	fetchTimeout = 30 * time.Minute
	// retryAfter is the longest wait after a failure.
	retryAfter = time.Minute
)

// IsURL reports whether a location is fetched, and not read from disk.
func IsURL(location string) bool {
	return strings.HasPrefix(location, "http://") || strings.HasPrefix(location, "https://")
}

// Refresher refreshes one service.
type Refresher struct {
	Settings config.Catalog
	Service  *ranking.Service
	Logger   *slog.Logger
	// IsFailing is set while the last attempt has failed.
	IsFailing atomic.Bool
}

// Run refreshes now and on schedule, until the context ends.
func (r *Refresher) Run(ctx context.Context) {
	for r.Settings.Products+r.Settings.Categories != "" {
		isChanged, err := r.Refresh(ctx)
		if ctx.Err() != nil {
			return
		}
		wait := r.Settings.Every
		r.IsFailing.Store(err != nil)
		if err != nil {
			r.Logger.Error("the catalog was not refreshed, and the last good copy stays", "error", err)
			wait = min(wait, retryAfter)
		}
		if isChanged {
			r.Service.RunSoon()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.NewTimer(wait).C:
		}
	}
}

// Refresh replaces the categories and then the products, each if its content has changed.
func (r *Refresher) Refresh(ctx context.Context) (changed bool, err error) {
	products, categories, err := r.Service.Catalog.Sources(ctx)
	if err == nil {
		changed, err = r.refresh(ctx, r.Settings.Categories, categories, r.replaceCategories)
	}
	if err != nil {
		return false, err
	}
	alsoChanged, err := r.refresh(ctx, r.Settings.Products, products, r.replaceProducts)
	return changed || alsoChanged, err
}

type replacer func(ctx context.Context, file *source.File, mark string) (catalogs.Size, error)

func (r *Refresher) refresh(
	ctx context.Context, location, lastMark string, replace replacer,
) (changed bool, err error) {
	if location == "" {
		return false, nil
	}
	name := location
	if parsed, err := url.Parse(location); err == nil && IsURL(location) {
		name = "the file from " + parsed.Host // the rest may hold a secret
	}
	// A copy cannot change between the passes that reading it takes.
	var copied source.Spool
	defer copied.Close() //nolint:errcheck // only a copy
	sum := xxh3.New()
	charset, err := r.fetch(ctx, location, io.MultiWriter(&copied, sum))
	if err != nil {
		return false, fmt.Errorf("%s: %w", name, err)
	}
	encoding := cmp.Or(r.Settings.Encoding, charset)
	fmt.Fprintln(sum, r.Settings.Map, r.Settings.CategoriesMap, r.Settings.DateOrder, encoding)
	mark := fmt.Sprintf("%x", sum.Sum128().Bytes())
	if mark == lastMark {
		return false, nil
	}
	file, err := source.Received(ctx, name, &copied, copied.Size(), encoding)
	if err != nil {
		return false, productsSpelling.Err(err)
	}
	defer file.Close()
	size, err := replace(ctx, file, mark)
	if err != nil {
		return false, productsSpelling.Err(err)
	}
	r.Logger.Info("catalog refreshed", "from", name, "products", size.Products, "categories", size.Categories)
	return true, nil
}

// spellingWith words the readers' advice as settings. It takes the one that maps the file's columns.
func spellingWith(mapSetting string) input.Spelling {
	return input.Spelling{Names: map[input.Option]string{
		input.Map:       mapSetting,
		input.Encoding:  "catalog.encoding:",
		input.DateOrder: "catalog.date_order:",
	}}
}

var (
	productsSpelling   = spellingWith("catalog.map")
	categoriesSpelling = spellingWith("catalog.categories_map")
)

// fetch copies a file, and returns the charset that its server declares, if any.
func (r *Refresher) fetch(ctx context.Context, location string, out io.Writer) (charset string, err error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	in, charset, err := r.open(ctx, location)
	if err != nil {
		return "", err
	}
	defer in.Close()
	size, err := io.Copy(out, io.LimitReader(in, catalogfile.MaxBytes+1))
	if size > catalogfile.MaxBytes {
		return "", errors.New("is larger than the limit of 64 GiB; compress it with gzip")
	}
	return charset, err
}

func (r *Refresher) open(ctx context.Context, location string) (content io.ReadCloser, charset string, err error) {
	if !IsURL(location) {
		content, err = os.Open(location)
		return content, "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, "", errors.New("is not a URL")
	}
	if r.Settings.Token != "" {
		request.Header.Set("Authorization", "Bearer "+r.Settings.Token)
	}
	response, err := http.DefaultClient.Do(request)
	if failure := (*url.Error)(nil); errors.As(err, &failure) {
		return nil, "", failure.Err
	}
	if err != nil {
		return nil, "", err
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, "", fmt.Errorf("the server answers with status %d", response.StatusCode)
	}
	_, parameters, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return response.Body, parameters["charset"], nil
}

func (r *Refresher) replaceCategories(ctx context.Context, file *source.File, mark string) (catalogs.Size, error) {
	tree, _, err := catalogfile.ReadDistinctCategories(file, input.Options{Map: r.Settings.CategoriesMap})
	if err == nil && tree.Len() == 1 {
		err = fmt.Errorf("%s: has no categories", file.Name)
	}
	if err != nil {
		return catalogs.Size{}, categoriesSpelling.Err(err)
	}
	return r.Service.Catalog.ReplaceCategories(ctx, catalogs.Origin{Source: mark}, tree)
}

func (r *Refresher) replaceProducts(ctx context.Context, file *source.File, mark string) (catalogs.Size, error) {
	options := input.Options{Map: r.Settings.Map, DateOrder: cell.DateOrder(r.Settings.DateOrder)}
	return r.Service.Catalog.ReplaceProducts(ctx, catalogs.Origin{Source: mark},
		func(tree *catalog.Tree) (*catalog.Catalog, error) {
			built, _, err := catalogfile.ReadWhole(file, options, tree)
			if err == nil && built.Len() == 0 {
				err = fmt.Errorf("%s: has no products", file.Name)
			}
			return built, productsSpelling.Err(err)
		})
}
