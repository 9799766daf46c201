package orderfile

import (
	"regexp"
	"strings"

	"github.com/brisk/brisk/internal/input"
	"github.com/brisk/brisk/internal/input/cell"
	"github.com/brisk/brisk/internal/input/table"
)

// These are marketplaces' exports. A discount that the marketplace pays for does not lower the seller's revenue.

var (
	columnHelp    = &input.Remark{Text: "row that describes the columns, passed over"}
	orderSummary  = &input.Remark{Text: "row that sums up an order of several items, passed over"}
	exchangedUnit = &input.Remark{Text: "second row of a unit that was exchanged, left out"}
	reportFooter  = &input.Remark{Text: "row of the report's footer, passed over"}
)

var tikTok = export{
	name: "TikTok Shop orders", marks: []string{"orderid", "skuid", "skusubtotalbeforediscount", "createdtime"},
	silence: "this export does not say which line a refund of money alone was for",
	open:    openTikTok, prepare: prepareTikTok,
}

// pointedThousands matches the likes of "IDR 59.000". No currency of TikTok Shop's has three decimals.
var pointedThousands = regexp.MustCompile(`\d\.\d{3}\D*$`)

func openTikTok(t *table.Table) {
	exportColumns{
		orderField: "orderid", timeField: "createdtime", buyerField: "buyerusername", regionField: "country",
		productField: "sellersku", nameField: "productname", unitsField: "quantity",
		returnedField: "skuquantityofreturn",
		amountField:   "skusubtotalbeforediscount", discountField: "skusellerdiscount",
		statusField: "orderstatus", cancelledField: "cancelledtime",
	}.choose(t)
	if t.Options.DecimalMark != 0 {
		return
	}
	t.Survey(func(rows *table.Rows) bool {
		amount := rows.Cell(t.Column("skusubtotalbeforediscount"))
		if pointedThousands.MatchString(amount) {
			t.Options.DecimalMark = ','
		}
		return t.Options.DecimalMark != 0 || cell.MarkShown(amount) != 0
	})
}

// prepareTikTok goes by the row's times where it can, since its status is in the seller's language.
func prepareTikTok(r *rowReader) (*input.Remark, *input.Error) {
	if strings.HasPrefix(r.cell("orderid"), "Platform unique order ID") {
		return columnHelp, nil
	}
	r.markUsername("tiktok")
	if r.layout.isNamed(statusField) || !r.layout.table.Has("paidtime") {
		return nil, nil
	}
	switch state := r.statuses.get(r.record[statusField], statusOf); {
	case state >= takenBack:
	case r.cell("paidtime") != "":
		r.record[statusField] = "paid"
	case state == standing || r.cell("rtstime") != "":
		r.record[statusField] = "cash on delivery"
	default:
		r.record[statusField] = "unpaid"
	}
	return nil, nil
}

var eBayOrders = export{
	name: "eBay orders", marks: []string{"salesrecordnumber", "itemnumber", "soldfor", "saledate"},
	silence: "this report has no refunds or cancels; take them back with --returns",
	open: exportColumns{
		orderField: "ordernumber salesrecordnumber", timeField: "saledate", buyerField: "buyerusername",
		regionField: "shiptocountry posttocountry buyercountry", statusField: "paidondate",
		productField: "itemnumber", nameField: "itemtitle", unitsField: "quantity", unitPriceField: "soldfor",
	}.choose,
	// The buyer and the payment of an order of several items stand on its summary row.
	survey: (&orderMoney{}).survey, prepare: prepareEBay,
}

func prepareEBay(r *rowReader) (*input.Remark, *input.Error) {
	if r.cell("itemnumber")+r.cell("itemtitle") == "" {
		if r.cell("saledate") == "" {
			return reportFooter, nil
		}
		return orderSummary, nil
	}
	leftOut, fault := prepareShare(r)
	r.orElse(orderField, "salesrecordnumber")
	r.markUsername("ebay")
	r.record[nameField] = strings.TrimSuffix(r.record[nameField], r.cell("variationdetails"))
	if r.layout.columns.Has(statusField) && !r.layout.isNamed(statusField) {
		if r.record[statusField] == "" {
			r.record[statusField] = "unpaid"
		} else {
			r.record[statusField] = "paid"
		}
	}
	return leftOut, fault
}

// lazada has a row for each unit. It masks buyers' names, so that they cannot be told apart.
var lazada = export{
	name: "Lazada orders", marks: []string{"orderitemid", "lazadasku", "ordernumber", "unitprice"},
	silence: "this export has no buyers, and does not give partial refunds",
	open: func(t *table.Table) {
		exportColumns{
			orderField: "ordernumber", lineField: "orderitemid", timeField: "createtime createdat",
			statusField: "status",
			regionField: "shippingcountry", productField: "sellersku", nameField: "itemname", amountField: "unitprice",
			discountField: "sellerdiscounttotal", updatedField: "updatetime updatedat",
		}.choose(t)
		assume(t, unitsField, "1")
	},
	prepare: func(r *rowReader) (*input.Remark, *input.Error) {
		r.translateStatus(lazadaStatuses)
		return nil, nil
	},
}

// In Lazada, a pending order waits to be packed.
var lazadaStatuses = map[string]string{
	"pending": "processing", "lostby3pl": "cancelled", "damagedby3pl": "cancelled", "packagescrapped": "cancelled",
}

// shein has a row for each unit, and a second one for a unit that was exchanged. Its headers are those of Brazil.
var shein = export{
	name: "SHEIN orders", marks: []string{"numerodopedido", "sheinsku", "iddoitem", "statusdoproduto"},
	silence: "this export has no buyers, and does not give partial refunds",
	open: func(t *table.Table) {
		exportColumns{
			orderField: "numerodopedido", lineField: "iddoitem", timeField: "dataehoradecriacaodopedido",
			statusField: "statusdoproduto", productField: "skudovendedor", nameField: "nomedoproduto",
			unitPriceField: "precodoproduto", discountField: "descontodecampanhadaloja",
			currencyField: "moedadovendedor",
		}.choose(t)
		assume(t, unitsField, "1")
	},
	prepare: func(r *rowReader) (*input.Remark, *input.Error) {
		if r.cell("codigodetroca") == "Produto de troca" {
			return exchangedUnit, nil
		}
		r.translateStatus(sheinStatuses)
		return nil, nil
	},
}

var sheinStatuses = map[string]string{"paraserenviadopelashein": "processing"}

var (
	shopee           = shopeeExport("orderid", "ordercreationdate", "dealprice", "productsubtotal")
	portugueseShopee = shopeeExport("iddopedido", "datadecriacaodopedido", "precoacordado", "subtotaldoproduto")
)

func shopeeExport(marks ...string) export {
	return export{
		name: "Shopee orders", marks: marks,
		silence: "this export does not give partial refunds",
		open: exportColumns{
			orderField: "orderid iddopedido", timeField: "ordercreationdate datadecriacaodopedido",
			buyerField: "usernamebuyer nomedeusuariocomprador", regionField: "country pais",
			productField: "skureferenceno numerodereferenciasku", nameField: "productname nomedoproduto",
			unitsField: "quantity quantidade", returnedField: "returnedquantity",
			amountField: "productsubtotal subtotaldoproduto", statusField: "orderstatus statusdopedido",
			orderDiscountField: "sellervoucher cupomdovendedor",
		}.choose,
		prepare: prepareShopee,
	}
}

// mayStillReturn matches the status of an order that has been delivered, and whose time for returns is not over.
var mayStillReturn = regexp.MustCompile(`^(Order Received, but|O comprador pode pedir)`)

func prepareShopee(r *rowReader) (*input.Remark, *input.Error) {
	r.orElse(productField, "parentskureferenceno nodereferenciadoskuprincipal")
	r.markUsername("shopee")
	if mayStillReturn.MatchString(r.record[statusField]) {
		r.record[statusField] = "delivered"
	}
	// Without a column of returned units, only the status of its request shows that a line came back.
	request := cell.Key(r.firstCell("returnrefundstatus statusdadevolucaoreembolso"))
	isApproved := request == "requestapproved" || request == "solicitacaoaprovada"
	if isApproved && !r.layout.columns.Has(returnedField) {
		r.record[returnedField] = r.record[unitsField]
	}
	return nil, nil
}

var (
	mercadoLibre = mercadoLibreExport("deventa", "depublicacion", "unidades", "estado")
	mercadoLivre = mercadoLibreExport("nodevenda", "deanuncio", "unidades", "estado")
)

func mercadoLibreExport(marks ...string) export {
	return export{
		name: "Mercado Libre sales", marks: marks,
		silence: "each item of a package counts as an order, and has no buyer",
		open:    openMercadoLibre, prepare: prepareMercadoLibre,
	}
}

// mercadoLibrePrice matches the header of the unit price, which names the currency.
var mercadoLibrePrice = regexp.MustCompile(`^Pre(?:cio|ço) unit[aá]rio .*\(([A-Z]{3})\)$`)

func openMercadoLibre(t *table.Table) {
	// "Estado" and "Unidades" come again further on, for the buyer's address and for claims.
	columns := exportColumns{
		orderField: "deventa nodevenda", timeField: "fechadeventa datadavenda", buyerField: "comprador",
		regionField: "pais", productField: "depublicacion deanuncio",
		nameField:  "titulodelapublicacion titulodoanuncio",
		unitsField: "unidades", statusField: "estado",
	}
	for _, header := range t.Header {
		if match := mercadoLibrePrice.FindStringSubmatch(header); match != nil {
			columns[unitPriceField] = cell.Key(header)
			assume(t, currencyField, match[1])
		}
	}
	columns.choose(t)
}

// Mercado Libre's statuses are sentences with dates in them. These match their keys.
var (
	mercadoLibreTakenBack = regexp.MustCompile(`^(venta|venda|paquete|pacote)?` +
		`(cancela|devuelt|devolvid|noentregad|naoentregue)|co[nm]reembolso|^tedevolveremos`)
	// A claim that is still open, or a return that is on its way, may yet come to nothing.
	mercadoLibreOpenClaim = regexp.MustCompile(`devoluc|reclam|mediac|cancel|reembols`)
)

func prepareMercadoLibre(r *rowReader) (*input.Remark, *input.Error) {
	if r.firstCell("depublicacion deanuncio")+r.cell("unidades") == "" {
		return orderSummary, nil
	}
	r.markUsername("mercadolibre")
	r.record[timeField] = strings.TrimSuffix(r.record[timeField], " hs.")
	switch key := cell.Key(r.record[statusField]); {
	case r.layout.columns.First(statusField) != r.layout.table.Column("estado"):
	case mercadoLibreTakenBack.MatchString(key):
		r.record[statusField] = "cancelled"
	case !mercadoLibreOpenClaim.MatchString(key) && r.statuses.get(r.record[statusField], statusOf) == unknownStatus:
		r.record[statusField] = "processing"
	}
	return nil, nil
}
