package demo

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/brisk/brisk/internal/order"
	"github.com/brisk/brisk/internal/ranking/coordinator"
)

const (
	day = 24 * time.Hour
	// Orders now come far faster than in the past week, so that the lists move while someone watches.
	pastOrders, liveOrders = 30_000, 6
)

var (
	brands = []string{
		"Aurora", "Basalt", "Cinder", "Drift", "Ember", "Fjord", "Grove", "Halo", "Juniper", "Kestrel", "Lumen",
	}
	models  = []string{"One", "Pro", "Mini", "Classic", "Max", "Lite", "Studio"}
	shelves = [][2]string{
		{"Audio > Headphones", "Headphones"}, {"Audio > Speakers", "Speaker"}, {"Audio > Turntables", "Turntable"},
		{"Kitchen > Coffee", "Grinder"}, {"Kitchen > Cookware", "Skillet"}, {"Kitchen > Kettles", "Kettle"},
		{"Outdoors > Backpacks", "Daypack"}, {"Outdoors > Tents", "Tent"}, {"Shoes > Boots", "Boot"},
		{"Shoes > Running", "Runner"},
	}
	regions = []string{"US", "US", "US", "DE", "DE", "GB", "JP"}
)

const productCount = 120

func productID(index int) string { return fmt.Sprint("P", index+1) }

// demand is how much each product is wanted, which drifts.
type demand struct {
	random *rand.Rand
	phases [productCount]float64
	orders int
}

func (d *demand) pick(at time.Time) int {
	for {
		product := int(productCount * math.Pow(d.random.Float64(), 2))
		seconds := float64(at.Unix()) + d.phases[product]
		if fashion := (1.2 + math.Sin(seconds/25)) * (1.2 + math.Sin(seconds/30_000)); 4.84*d.random.Float64() < fashion {
			// The best sellers come from every shelf.
			return product * 37 % productCount
		}
	}
}

// Stock gives the server the shop's catalog and its past week, makes a run, and announces a drop.
func (s *Shop) Stock(ctx context.Context) error {
	now := time.Now()
	d := &s.demand
	d.random = rand.New(rand.NewPCG(1, 1))
	var catalog strings.Builder
	catalog.WriteString("product_id,name,category,released\n")
	for i := range productCount {
		shelf := shelves[i%len(shelves)]
		d.phases[i] = 1e6 * d.random.Float64()
		fmt.Fprintf(&catalog, "%s,%s %s %s,%s,%s\n", productID(i), brands[i%len(brands)], shelf[1], models[i%len(models)],
			shelf[0],
			now.Add(-time.Duration(2+d.random.IntN(150))*day).Format(time.DateOnly))
	}
	fmt.Fprintf(&catalog, "%s,%s,Shoes > Running,%s\n", dropProduct, dropName, now.Format(time.DateOnly))
	request := httptest.NewRequestWithContext(ctx, http.MethodPut, "/v1/catalog/products",
		strings.NewReader(catalog.String()))
	reply := httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+s.Token)
	s.Brisk.ServeHTTP(reply, request)
	if reply.Code != http.StatusOK {
		return fmt.Errorf("the demo's catalog is refused: %s", reply.Body)
	}
	if err := s.sell(ctx, now.Add(-7*day), now, pastOrders); err != nil {
		return err
	}
	if _, err := s.Ranking.Leader.Run(ctx, coordinator.Request{Force: true}); err != nil {
		return err
	}
	_, err := s.nextDrop(ctx, s.URL, false)
	return err
}

// sell makes up orders between two times. A few come back, and a few are bulk orders, which the cap cuts.
func (s *Shop) sell(ctx context.Context, from, to time.Time, orders int) error {
	intake, err := s.Ranking.Ingest.NewIntake()
	for d, i := &s.demand, 0; i < orders && err == nil; i++ {
		d.orders++
		at := from.Add(time.Duration(d.random.Int64N(int64(to.Sub(from)))))
		event := order.Event{
			OrderID: fmt.Sprint(d.orders),
			BuyerID: fmt.Sprint(d.random.IntN(50_000)),
			Region:  regions[d.random.IntN(len(regions))],
			Time:    order.TimeOf(at),
			Item:    order.Item{ProductID: productID(d.pick(at)), Units: order.Unit, HasUnits: true},
		}
		if d.random.IntN(400) == 0 {
			event.Units *= 12
		}
		if err = intake.Add(&event); err == nil && d.random.IntN(20) == 0 {
			event.Type = order.Return
			err = intake.Add(&event)
		}
	}
	if err == nil {
		_, err = s.Ranking.Ingest.Accept(ctx, intake)
	}
	return err
}
