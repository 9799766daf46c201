// Package web is the pages: the waiting room, the best sellers, the widgets and the console.
// They are plain files, with no build step.
package web

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/brisk/brisk/internal/config"
)

var (
	//go:embed assets
	embedded embed.FS
	//go:embed pages
	pageFiles embed.FS
	pages     = template.Must(template.ParseFS(pageFiles, "pages/*.html"))
)

// Options are what the pages must know of the server.
type Options struct {
	Heartbeat    time.Duration
	HasTurnstile bool
	// The console needs the shop's time zone, and the server's address for shoppers. Either may be unknown.
	Zone      *time.Location
	PublicURL string
}

// Site is the pages with one shop's look. It does not change.
type Site struct {
	settings *config.Pages
	options  Options
	assets   map[string][]byte
	logo     string
	// version changes with any asset, so that each can be cached for good.
	version string
}

// File is a page or an asset.
type File struct {
	Body []byte
	Type string
	// Policy is its Content-Security-Policy.
	Policy string
}

var mediaTypes = map[string]string{
	".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8",
	".svg": "image/svg+xml", ".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".webp": "image/webp",
}

// New returns the site of some settings.
func New(settings *config.Pages, options Options) *Site {
	s := &Site{settings: settings, options: options, assets: map[string][]byte{"theme.css": theme(settings)}}
	// Embedded files can always be read.
	_ = fs.WalkDir(embedded, "assets", func(name string, entry fs.DirEntry, _ error) (err error) {
		if !entry.IsDir() {
			s.assets[strings.TrimPrefix(name, "assets/")], err = embedded.ReadFile(name)
		}
		return err
	})
	s.assets["widget.js"] = withWidgetStrings(s.assets["widget.js"], settings)
	if settings.Logo.Content != nil {
		s.logo = "logo" + settings.Logo.Extension
		s.assets[s.logo] = settings.Logo.Content
	}
	hash := xxh3.New()
	for _, name := range slices.Sorted(maps.Keys(s.assets)) {
		_, _ = hash.Write(append([]byte(name), s.assets[name]...)) // a hash takes anything
	}
	s.version = strconv.FormatUint(hash.Sum64(), 36)
	return s
}

// Version is the folder under /assets that the pages name.
func (s *Site) Version() string { return s.version }

// Assets returns the files that the pages load, by their names.
func (s *Site) Assets() map[string]File {
	files := map[string]File{}
	for name, body := range s.assets {
		// The policy keeps a logo that is opened by itself from running a script.
		files[name] = File{body, mediaTypes[path.Ext(name)], "default-src 'none'; style-src 'unsafe-inline'; sandbox"}
	}
	return files
}

// page is what a template is given.
type page struct {
	Language, Direction, Name, Logo, ShopURL, Assets string
	// Policy is set where no server will send it.
	Policy  string
	Strings map[string]string
	Script  map[string]any
}

// newPage takes the way from the page to the server's root.
func (s *Site) newPage(root string) *page {
	words := pageStrings(s.settings)
	return &page{
		Language:  cmp.Or(s.settings.Language, "en"),
		Direction: directionOf(s.settings.Language),
		ShopURL:   s.settings.ShopURL,
		Name:      s.settings.Name,
		Logo:      s.logo,
		Assets:    root + "assets/" + s.version + "/",
		Strings:   words,
		Script: map[string]any{
			"api":          root,
			"sale":         "",
			"heartbeat_ms": s.options.Heartbeat.Milliseconds(),
			"images":       s.settings.ShowsImages,
			"shop":         s.settings.ShopURL,
			"name":         s.settings.Name,
			"strings":      words,
		},
	}
}

func (p *page) render(name, policy string) File {
	var out bytes.Buffer
	if err := pages.ExecuteTemplate(&out, name, p); err != nil {
		panic(err) // the templates are embedded, and take any text
	}
	return File{out.Bytes(), "text/html; charset=utf-8", policy + "; frame-ancestors 'none'"}
}

const (
	basePolicy = "default-src 'none'; style-src 'self'; font-src 'self'; base-uri 'none'; form-action 'none'"
	// With this the browser refuses to make markup of any text.
	ownScripts = "; script-src 'self'; require-trusted-types-for 'script'"
	ownImages  = "; img-src 'self' data:"
	turnstile  = "https://challenges.cloudflare.com"
)

func (s *Site) roomPolicy(server string) string {
	if s.options.HasTurnstile {
		return basePolicy + ownImages + "; connect-src " + server + "; script-src 'self' " + turnstile + "; frame-src " +
			turnstile
	}
	return basePolicy + ownImages + "; connect-src " + server + ownScripts
}

// Room returns the waiting room at /sales/{id}, which is the same for every sale.
func (s *Site) Room() File { return s.newPage("../").render("room.html", s.roomPolicy("'self'")) }

// Waiting returns the page that a shopper sees at /v1/holds/{id}/checkout while that is busy.
func (s *Site) Waiting() File {
	return s.newPage("../../../").render("waiting.html", basePolicy+ownImages)
}

// Bestsellers returns the page at /bestsellers.
func (s *Site) Bestsellers() File {
	images := ownImages
	if s.settings.ShowsImages {
		images += " https:"
	}
	return s.newPage("").render("bestsellers.html", basePolicy+images+"; connect-src 'self'"+ownScripts)
}

// Console returns the page at /admin.
func (s *Site) Console() File {
	p := s.newPage("")
	p.Language = "en"
	p.Direction = "ltr"
	p.Script = map[string]any{"timezone": cmp.Or(s.options.Zone, time.UTC).String(), "public_url": s.options.PublicURL}
	return p.render("admin.html", basePolicy+ownImages+"; connect-src 'self'"+ownScripts)
}

// ExportRoom returns one sale's waiting room as files for any static host, by their paths. server is Brisk's URL.
func (s *Site) ExportRoom(sale, server string) map[string][]byte {
	p := s.newPage("")
	p.Script["sale"], p.Script["api"], p.Policy = sale, server+"/", s.roomPolicy(server+"/")
	files := map[string][]byte{"index.html": p.render("room.html", "").Body}
	for name, body := range s.assets {
		if !strings.HasPrefix(name, "console/") && !strings.HasPrefix(name, "bestsellers/") && name != "widget.js" {
			files[p.Assets+name] = body
		}
	}
	return files
}
