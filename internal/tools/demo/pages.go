package demo

import (
	"crypto/rand"
	"embed"
	"html/template"
	"net/http"
	"net/url"

	"github.com/brisk/brisk/internal/sale/checkout"
	"github.com/brisk/brisk/internal/sale/ledger"
	"github.com/brisk/brisk/internal/sale/rule"
)

var (
	//go:embed pages.html demo.css
	files embed.FS
	pages = template.Must(template.ParseFS(files, "pages.html"))
)

// Handler puts the shop's pages in front of Brisk's.
func (s *Shop) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", s.Brisk)
	mux.Handle("GET /demo/demo.css", http.StripPrefix("/demo", http.FileServerFS(files)))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		render(w, "home", map[string]any{"Console": s.Console, "Product": dropName, "Crowd": crowdSize})
	})
	mux.HandleFunc("GET /demo/drop", func(w http.ResponseWriter, r *http.Request) {
		id, err := s.nextDrop(r.Context(), "http://"+r.Host, r.FormValue("by") == rule.ByEmail)
		goOn(w, r, "/sales/"+id, err)
	})
	mux.HandleFunc("GET /demo/check", func(w http.ResponseWriter, r *http.Request) {
		id, err := s.lastDrawn()
		goOn(w, r, "/sales/"+id+"#check", err)
	})
	mux.HandleFunc("GET /demo/mail", s.Inbox.showList)
	mux.HandleFunc("GET /demo/mail/{id}", s.Inbox.showMail)
	mux.HandleFunc("GET /demo/login", func(w http.ResponseWriter, r *http.Request) {
		goOn(w, r, "/sales/"+url.PathEscape(r.FormValue("sale"))+"#token="+s.shopperToken(visitor(w, r), 400*day), nil)
	})
	mux.HandleFunc("/demo/checkout", s.checkout)
	return mux
}

// visitor is the pretend account, one for each browser.
func visitor(w http.ResponseWriter, r *http.Request) string {
	cookie, err := r.Cookie("demo-visitor")
	if err != nil {
		cookie = &http.Cookie{Name: "demo-visitor", Value: rand.Text()[:8], HttpOnly: true, SameSite: http.SameSiteLaxMode}
		http.SetCookie(w, cookie)
	}
	return "visitor-" + cookie.Value
}

func (s *Shop) checkout(w http.ResponseWriter, r *http.Request) {
	hold, err := s.Sales.Holds.Hold(r.Context(), r.FormValue("hold"), new(r.FormValue("token")))
	if err != nil {
		goOn(w, r, "", err)
		return
	}
	if hold.State == ledger.Held && r.Method != http.MethodPost {
		render(w, "checkout", map[string]any{"Hold": hold, "Product": dropName})
		return
	}
	if r.Method == http.MethodPost {
		_, err = s.Sales.Holds.Confirm(r.Context(), hold.ID, &checkout.Confirming{PaymentID: hold.ID})
	}
	goOn(w, r, "/sales/"+hold.SaleID, err)
}

func goOn(w http.ResponseWriter, r *http.Request, path string, err error) {
	if err != nil {
		render(w, "sorry", err.Error())
	} else {
		http.Redirect(w, r, path, http.StatusSeeOther)
	}
}

func render(w http.ResponseWriter, name string, data any) {
	setPageHeaders(w, "default-src 'self'")
	_ = pages.ExecuteTemplate(w, name, data) // only the connection can fail
}

// setPageHeaders takes what the page may load.
func setPageHeaders(w http.ResponseWriter, sources string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Security-Policy", sources+"; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
}
