package platform

import "testing"

func TestGiftCardsAndTipsAreToldFromProducts(t *testing.T) {
	for _, name := range []string{
		"Tip", "TIP", "Tip (15%)", "Tip 10%", "Gratuity", "Trinkgeld", "Pourboire", "Propina", "Napiwek", "Чаевые", "チップ", "小费", "ทิป",
		"Gift Card", "Gift card - $50.00", "Acme E-Gift Card", "$25 Gift Card", "Gift Voucher £20.00", "Gift Card 50 EUR",
		"Geschenkgutschein - 25,00 €", "Gutschein 50€", "Carte-cadeau Acme", "Tarjeta de regalo", "Cartão-presente R$ 100",
		"Cadeaubon", "Подарочная карта", "Acmeギフトカード", "기프트 카드",
	} {
		if !IsGiftCardOrTip("", name) {
			t.Errorf("%q is taken for a product", name)
		}
	}
	for _, name := range []string{
		"", "50", "Tip Ring", "Felt Tip", "Tip Top Shirt", "Q-Tips", "Tip Jar - Large", "ポテトチップ", "Gift Card Holder",
		"Gift Card Box - Red", "Mug with Gift Card", "Flowers + Gift Card", "Envelope for Gift Cards", "Gift Box", "Birthday Card",
		"Gutschein-Box", "Porte carte cadeau", "Sobre para tarjeta de regalo", "ギフトカードケース", "Roses - Gift Card",
	} {
		if IsGiftCardOrTip("", name) {
			t.Errorf("%q is taken for a gift card or a tip", name)
		}
	}
	if IsGiftCardOrTip("T-18", "Tip") || !IsGiftCardOrTip("TIP", "Tip") || !IsGiftCardOrTip("GC-50", "Gift Card") {
		t.Error("a SKU of its own must make a product of a tip, and not of a gift card")
	}
}

func FuzzIsGiftCardOrTip(f *testing.F) {
	f.Add("", "Gift card - $50")
	f.Fuzz(func(t *testing.T, sku, name string) {
		if IsGiftCardOrTip(sku, name) && !IsGiftCardOrTip("", name) {
			t.Errorf("the SKU %q alone makes %q a gift card or a tip", sku, name)
		}
	})
}
