package server

import (
	"context"
	"fmt"
	"net/http"
	"net/mail"
	"sync"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/tools/demo"
)

func (s *server) startDemo(
	ctx context.Context, url string, background *sync.WaitGroup, inbox *demo.Inbox,
) (http.Handler, error) {
	console := "/admin#token=" + s.settings.API.Tokens[config.ScopeAdmin][0]
	shop := &demo.Shop{
		Brisk:   s.api,
		Ranking: s.ranking,
		Sales:   s.sales,
		Inbox:   inbox,
		Token:   s.settings.API.Tokens[config.ScopeAdmin][0],
		Secret:  s.settings.Sales.ShopSecrets[0],
		URL:     url,
		Logger:  s.logger,
	}
	// Where other machines can see the shop's page, only this terminal gets the console's token.
	if config.IsLoopback(s.settings.Listen) {
		shop.Console = console
	}
	if err := shop.Stock(ctx); err != nil {
		return nil, err
	}
	background.Go(func() { shop.Run(ctx) })
	fmt.Fprintf(s.options.Stdout,
		"The demo shop is on %s\n  Best sellers: %[1]s/bestsellers\n  Inbox:        %[1]s/demo/mail\n"+
			"  Console:      %[1]s%s\nCtrl-C stops it.\n", url, console)
	return shop.Handler(), nil
}

// ServeDemo runs a server with the example shop in front of it.
func ServeDemo(ctx context.Context, settings *config.Server, options Options) error {
	inbox := &demo.Inbox{}
	settings.Sales.Mail.From = &mail.Address{Address: "drops@shop.example"}
	s := newServer(settings, options)
	s.mailTransport = inbox
	s.front = func(ctx context.Context, url string, background *sync.WaitGroup) (http.Handler, error) {
		return s.startDemo(ctx, url, background, inbox)
	}
	return s.run(ctx)
}
