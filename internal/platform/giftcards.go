package platform

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// tipNames are whole names of a tip, as checkouts and tills write them.
var tipNames = phrases("tip, tips, gratuity, staff tip, driver tip, add a tip, trinkgeld, pourboire, pourboires, " +
	"propina, propinas, " +
	"mancia, fooi, gorjeta, gratificação, dricks, drikkepenge, drikkepenger, driks, tippi, juomaraha, " +
	"napiwek, spropitné, " +
	"prepitné, borravaló, bacșiș, bacşiş, bahşiş, napojnica, napitnina, arbatpinigiai, φιλοδώρημα, " +
	"чаевые, чайові, бакшиш, " +
	"チップ, 小费, 小費, 팁, ทิป, tiền boa, tiền tip, टिप, טיפ, بقشيش, إكرامية")

// The last noun says what a thing is in some languages, and the first in others.
// So "Acme Gift Card" and "Carte cadeau Acme" are gift cards, while "Gift Card Holder" and "Porte carte cadeau" are
// not.
var (
	giftCardEndings = phrases("gift card, gift cards, giftcard, giftcards, egift card, egiftcard, gift certificate, " +
		"gift voucher, " +
		"gutschein, geschenkgutschein, wertgutschein, einkaufsgutschein, geschenkkarte, gutscheinkarte, " +
		"cadeaubon, kadobon, cadeaukaart, presentkort, gavekort, gjafakort, lahjakortti, kinkekaart, " +
		"dárkový poukaz, dárková karta, darčeková poukážka, darčeková karta, ajándékkártya, ajándékutalvány, " +
		"hediye kartı, hediye çeki, poklon bon, darilni bon, dovanų kuponas, dāvanu karte, δωροκάρτα, δωροεπιταγή, " +
		"подарочная карта, подарочный сертификат, подарункова карта, подарунковий сертифікат, गिफ्ट कार्ड")
	giftCardBeginnings = phrases("carte cadeau, cartes cadeaux, e carte cadeau, chèque cadeau, " +
		"cheque cadeau, bon cadeau, " +
		"tarjeta regalo, tarjeta de regalo, tarjetas de regalo, cheque regalo, vale regalo, vale de regalo, " +
		"carta regalo, buono regalo, cartão presente, cartao presente, cartão de presente, cartão oferta, " +
		"cartão de oferta, vale presente, karta podarunkowa, karta prezentowa, bon podarunkowy, card cadou, " +
		"kartu hadiah, kad hadiah, thẻ quà tặng, כרטיס מתנה, بطاقة هدية, بطاقة هدايا")
	// These languages set no space between words.
	giftCardSuffixes = strings.Fields("ギフトカード ギフト券 商品券 礼品卡 禮品卡 기프트카드 상품권 บัตรของขวัญ")
)

// joiningWords make a name that of another product, as in "Mug with Gift Card".
var joiningWords = strings.Fields("with without for and plus incl including free mit ohne für und inkl met voor med " +
	"avec et con y com + &")

var currencyWords = strings.Fields("usd eur gbp cad aud nzd chf sek nok dkk pln czk huf brl mxn jpy kr zł " +
	"kč euro euros " +
	"dollar dollars r 円 元")

// variantMark sets off a variant or a remark from a product's name.
var variantMark = regexp.MustCompile(` [-–—|/] |[(:,]`)

// maxGiftCardName spares long names the search.
const maxGiftCardName = 120

func phrases(list string) (all [][]string) {
	for phrase := range strings.SplitSeq(list, ",") {
		all = append(all, strings.Fields(phrase))
	}
	return all
}

// nameWords returns the words of a name in lower case, without its variant and without amounts.
func nameWords(name string) []string {
	if len(name) > maxGiftCardName {
		return nil
	}
	isBetweenWords := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) && r != '+' && r != '&' }
	for _, part := range variantMark.Split(strings.ToLower(name), -1) {
		words := strings.FieldsFunc(part, isBetweenWords)
		words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(currencyWords, word) })
		if len(words) > 0 {
			return words
		}
	}
	return nil
}

// IsTip reports whether a line is a tip.
// A product that is called Tip, such as a soldering iron's, has a SKU of its own.
func IsTip(sku, name string) bool {
	return IsTipName(nameWords(name)) && (sku == "" || IsTipName(strings.Fields(strings.ToLower(sku))))
}

// IsTipName reports whether a name is a word for a tip.
func IsTipName(words []string) bool {
	return slices.ContainsFunc(tipNames, func(tip []string) bool { return slices.Equal(words, tip) })
}

// IsGiftCard reports whether a name is that of a gift card.
func IsGiftCard(name string) bool {
	words := nameWords(name)
	if len(words) == 0 || slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains(joiningWords, word)
	}) {
		return false
	}
	endsWith := func(phrase []string) bool { return slices.Equal(words[max(len(words)-len(phrase), 0):], phrase) }
	beginsWith := func(phrase []string) bool { return slices.Equal(words[:min(len(phrase), len(words))], phrase) }
	joined := strings.Join(words, "")
	hasSuffix := func(suffix string) bool { return strings.HasSuffix(joined, suffix) }
	return slices.ContainsFunc(giftCardEndings, endsWith) ||
		slices.ContainsFunc(giftCardBeginnings, beginsWith) ||
		slices.ContainsFunc(giftCardSuffixes, hasSuffix)
}

// IsGiftCardOrTip reports whether a line's SKU and name show it to be one of those, which are never ranked.
// It takes a few microseconds, so a reader of large files remembers its answers.
func IsGiftCardOrTip(sku, name string) bool {
	return IsGiftCard(name) || IsTip(sku, name)
}
