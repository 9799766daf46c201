package orderfile

import "github.com/brisk/brisk/internal/table"

// The fields of an order file, in the order of fields.
const (
	typeField = iota
	orderField
	productField
	lineField
	eventField
	unitsField
	returnedField
	cancelledUnitsField
	timeField
	clockField
	buyerField
	regionField
	amountField
	unitPriceField
	refundedField
	currencyField
	statusField
	cancelledField
	nameField
	categoryIDField
	categoryField
	subcategoryField
	// Only JSON has the rest.
	versionField
	itemsField
	fieldCount
)

// record holds the text of each field of one row or object.
type record [fieldCount]string

// weakRank is where a field's headers become guesses, which JSON does not make.
const weakRank = 2

// anyonesNameRank is that of "Name", which may as well be the buyer's or the order's.
const anyonesNameRank = 3

var fields = []table.Field{
	{Name: "type", Headers: []string{"type", "eventtype transactiontype"}},
	{Name: "order_id", Headers: []string{
		"orderid",
		"ordernumber orderno ordernr ordernum orderref orderreference order amazonorderid bestellnummer bestellnr auftragsnummer numerodecommande commande pedido",
		"invoiceno invoice invoiceid invoicenumber rechnungsnummer basketid cartid receiptid receiptno receiptnumber receipt",
		"transactionid transactionno transactionnumber transaction",
	}},
	{Name: "product_id", Headers: []string{
		"productid",
		"sku productsku itemsku lineitemsku returnedsku merchantsku variantsku stockcode productcode itemcode productnumber productno itemnumber itemno articlenumber articleno articleid artikelnummer artikelnr artnr",
		"itemid listingid variantid partnumber partno",
		"asin ean upc gtin isbn barcode",
	}},
	{Name: "line_id", Headers: []string{"lineid lineitemid", "orderlineid orderitemid", "linenumber lineno orderlinenumber"}},
	{Name: "event_id", Headers: []string{"eventid", "returnid refundid"}},
	{Name: "units", Headers: []string{
		"units quantity",
		"qty quantityordered qtyordered orderquantity orderqty orderedquantity quantitysold qtysold unitssold itemssold quantitypurchased itemquantity productquantity " +
			"lineitemquantity menge anzahl stuckzahl quantite qte cantidad quantita aantal quantidade",
		"netquantity count pieces",
	}},
	{Name: "returned_units", Headers: []string{
		"returnedunits",
		"unitsreturned quantityreturned returnedquantity returnquantity qtyreturned returnedqty returnqty quantityrefunded refundedquantity qtyrefunded refundedqty refundqty",
	}},
	{Name: "cancelled_units", Headers: []string{
		"cancelledunits canceledunits",
		"qtycanceled qtycancelled quantitycanceled quantitycancelled canceledqty cancelledqty canceledquantity cancelledquantity",
	}},
	{Name: "ts", Several: true, Headers: []string{
		"ts timestamp",
		"orderdate orderdatetime ordertimestamp orderedat placedat purchasedate purchasedat saledate salesdate soldat datesold invoicedate " +
			"transactiondate transactiontimestamp eventtime datetime dateandtime bestelldatum datedecommande",
		"createdat created datecreated createddate",
		"date datum fecha data returndate returnedat refunddate",
		"paidat paiddate processedat day",
	}},
	{Name: "time", Headers: []string{"time", "timeofday ordertime transactiontime saletime invoicetime purchasetime uhrzeit zeit heure hora ora tijd"}},
	{Name: "buyer_id", Headers: []string{
		"buyerid",
		"customerid userid clientid customernumber customerno householdid shopperid memberid kundennummer kundennr",
		"email customeremail buyeremail billingemail emailaddress",
		"buyer customer client user kunde customername buyername",
	}},
	{Name: "region", Headers: []string{
		"region",
		"country countrycode",
		"shipcountry shippingcountry",
		"billingcountry market land pays pais",
	}},
	{Name: "amount", Headers: []string{
		"amount",
		"linetotal lineamount itemtotal salesvalue salesamount netsales netamount revenue umsatz betrag montant importe",
		"total totalprice totalamount sales subtotal gesamtpreis",
	}},
	{Name: "unit_price", Headers: []string{"unitprice", "price lineitemprice priceeach priceperunit einzelpreis preis prix prixunitaire precio prezzo"}},
	{Name: "refunded_amount", Headers: []string{"refundedamount", "refundamount amountrefunded"}},
	{Name: "currency", Headers: []string{"currency", "currencycode wahrung devise moneda"}},
	{Name: "status", Every: true, Several: true, Headers: []string{
		"status",
		"orderstatus itemstatus linestatus financialstatus paymentstatus returnstatus refundstatus orderstate bestellstatus statut",
	}},
	{Name: "cancelled", Every: true, Several: true, Headers: []string{
		"cancelled canceled",
		"iscancelled iscanceled cancelledat canceledat isrefunded isreturned voided storniert returned refunded",
	}},
	{Name: "name", Headers: []string{
		"productname",
		"itemname lineitemname producttitle itemtitle produktname artikelname artikelbezeichnung",
		"product item article artikel produkt produit producto prodotto",
		"name title",
		"description productdescription itemdescription bezeichnung",
	}},
	{Name: "category_id", Headers: []string{"categoryid"}},
	{Name: "category", Several: true, Headers: []string{"category", "categories productcategory categorypath categoryname itemcategory kategorie categorie categoria"}},
	{Name: "subcategory", Headers: []string{"subcategory", "productsubcategory unterkategorie"}},
	{Name: "version", Headers: []string{"version"}},
	{Name: "items", Headers: []string{"items", "lineitems"}},
}

var (
	// Fields is all that an order file may hold, and so what the user may name.
	Fields        = table.NewSchema(fields)
	ordersSchema  = table.NewSchema(fields[:versionField], []int{productField, nameField}, []int{unitsField}, []int{timeField, clockField})
	returnsSchema = func() *table.Schema {
		schema := table.NewSchema(fields[:versionField], []int{orderField})
		schema.SheetName = "return"
		return schema
	}()
)
