package orderfile

import (
	"regexp"

	"github.com/brisk/brisk/internal/input/table"
)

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
	updatedField
	buyerField
	regionField
	amountField
	unitPriceField
	discountField
	discountPercentField
	orderDiscountField
	refundedField
	currencyField
	statusField
	cancelledField
	nameField
	categoryIDField
	categoryField
	subcategoryField
	channelField
	tagsField
	renewalField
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

// moneyFields are read only where amounts are needed.
var moneyFields = []int{
	amountField, unitPriceField, discountField, discountPercentField, orderDiscountField, refundedField, currencyField,
}

// guesses returns headers that are all at weakRank or below, for a field that JSON has only through --map.
func guesses(headers ...string) []string { return append(make([]string, weakRank), headers...) }

var fields = []table.Field{
	{
		Name: "type",
		Headers: []string{
			"type", "eventtype transactiontype", "transaktionstyp typedetransaction tipodetransaccion tipodetransacao",
		},
	},
	{Name: "order_id", Headers: []string{
		"orderid",
		`ordernumber orderno ordernr ordernum orderref orderreference order amazonorderid bestellnummer bestellnr
		auftragsnummer numerodecommande commande pedido`,
		"invoiceno invoice invoiceid invoicenumber rechnungsnummer basketid cartid receiptid receiptno " +
			"receiptnumber receipt",
		"transactionid transactionno transactionnumber transaction",
		`salesordernumber ordername numerodeorden numerodepedido numerodelpedido nodepedido ndepedido numerodopedido
		nodopedido ndopedido nodecommande ndecommande numerocommande referencedecommande referencecommande
		bestellung auftrag auftragsnr numeroordine`,
		`orderkey salesorderid idorder idpedido iddepedido iddelpedido iddopedido iddeorden idcommande iddecommande
		iddelacommande bestellid orden`,
		"belegnummer belegnr rechnungsnr numerodefactura factura numerodefacture facture",
	}},
	{Name: "product_id", Headers: []string{
		"productid",
		`sku productsku itemsku lineitemsku returnedsku merchantsku variantsku stockcode productcode itemcode productnumber
		productno itemnumber itemno articlenumber articleno articleid artikelnummer artikelnr artnr`,
		"itemid listingid variantid partnumber partno",
		"asin ean upc gtin isbn barcode",
		`productkey itemkey idproduct idproducto iddeproducto iddelproducto idproduto iddoproduto idproduit idduproduit
		produktid artikelid`,
		`sellersku skucode productvariantsku productreference produktnummer referenceproduit referenceduproduit codeproduit
		codearticle ugs codigodeproducto codigodelproducto codigoproducto codigodoproduto codigoproduto skudovendedor`,
	}},
	{
		Name:    "line_id",
		Headers: []string{"lineid lineitemid", "orderlineid orderitemid", "linenumber lineno orderlinenumber"},
	},
	{Name: "event_id", Headers: []string{"eventid", "returnid refundid"}},
	{Name: "units",
		Resembles: regexp.MustCompile(`qty|quant|cantidad|menge|units|unidades|pieces|items|sold`),
		Headers: []string{
			"units quantity",
			`qty quantityordered qtyordered orderquantity orderqty orderedquantity quantitysold qtysold unitssold itemssold
		quantitypurchased itemquantity productquantity lineitemquantity menge anzahl stuckzahl quantite qte cantidad
		quantita aantal quantidade`,
			"netquantity count pieces",
			`netitemssold netunits netunitssold unitsordered salesquantity soldquantity itemqty productqty bestellmenge
		verkauftemenge quantitevendue quantitecommandee quantiteduproduit cantidaddelproducto cantidadvendida
		quantidadedoproduto quantidadevendida quantidadecomprada`,
			"stuck unites unidades cant qtd qtde",
		}},
	{Name: "returned_units", Headers: []string{
		"returnedunits",
		`unitsreturned quantityreturned returnedquantity returnquantity qtyreturned returnedqty returnqty quantityrefunded
		refundedquantity qtyrefunded refundedqty refundqty`,
		`refundquantity refundedunits unitsrefunded itemsreturned returneditems itemsrefunded productquantityrefunded
		retourenmenge retourmenge ruckgabemenge quantiteretournee quantiteremboursee cantidaddevuelta unidadesdevueltas
		cantidadreembolsada quantidadedevolvida quantidadereembolsada`,
	}},
	{Name: "cancelled_units", Headers: []string{
		"cancelledunits canceledunits",
		"qtycanceled qtycancelled quantitycanceled quantitycancelled canceledqty cancelledqty canceledquantity " +
			"cancelledquantity",
		`cancelqty cancelquantity unitscancelled unitscanceled voidqty voidquantity voidedqty voidedquantity qtyvoided
		quantityvoided stornomenge storniertemenge quantiteannulee cantidadcancelada cantidadanulada quantidadecancelada`,
	}},
	{Name: "ts", Several: true, Headers: []string{
		"ts timestamp",
		`orderdate orderdatetime ordertimestamp orderedat placedat purchasedate purchasedat saledate salesdate soldat
		datesold invoicedate transactiondate transactiontimestamp eventtime datetime dateandtime bestelldatum datedecommande`,
		"createdat created datecreated createddate",
		"date datum fecha data returndate returnedat refunddate",
		`ordercreationdate ordercreatedat dateordered dateplaced auftragsdatum verkaufsdatum kaufdatum datecommande
		datedelacommande datedevente fechadepedido fechadelpedido fechapedido fechadeventa fechadecompra fechadelaorden
		datadopedido datapedido datadavenda datadevenda datadacompra datadecriacaodopedido`,
		"paidat paiddate processedat day",
		`creationdate transactioncreationdate createdtime createtime createdon dateadd rechnungsdatum belegdatum erstelltam datedecreation
		fechadecreacion fechayhora datadecriacao dataehora datahora`,
	}},
	{Name: "time", Headers: []string{
		"time",
		"timeofday ordertime transactiontime saletime invoicetime purchasetime uhrzeit zeit heure hora ora tijd",
	}},
	{Name: "updated_at", Headers: guesses(
		"orderupdatedat orderupdated ordermodifieddate orderlastmodified",
		`updatedat updated updateddate updatedtime updatetime dateupdated updatedon lastupdated lastupdatedat
		lastupdateddate lastupdate modified modifiedat modifieddate modifiedon datemodified lastmodified lastmodifieddate
		dateupd geandertam aktualisiertam anderungsdatum datedemodification datedemiseajour fechademodificacion
		fechadeactualizacion datadeatualizacao datademodificacao`,
	)},
	{Name: "buyer_id", Headers: []string{
		"buyerid",
		"customerid userid clientid customernumber customerno householdid shopperid memberid kundennummer kundennr",
		"email customeremail buyeremail billingemail emailaddress",
		"buyer customer client user kunde customername buyername",
		"customerkey idcustomer kundenid idclient numeroclient codeclient idcliente iddecliente iddelcliente iddocliente",
		"contactemail emailadresse adresseemail courriel correo correoelectronico emaildelcliente emaildocliente",
		"buyerusername cliente comprador acheteur kaufer",
	}},
	{Name: "region", Headers: []string{
		"region",
		"country countrycode",
		"shipcountry shippingcountry",
		"billingcountry market land pays pais",
		"shiptocountry deliverycountry lieferland paysdelivraison paisdeenvio paisdeentrega",
	}},
	{Name: "amount", Headers: []string{
		"amount",
		"linetotal lineamount itemtotal salesvalue salesamount netsales netamount revenue umsatz betrag montant importe",
		"total totalprice totalamount sales subtotal gesamtpreis",
		`rowtotal lineitemtotal extendedprice itemsubtotal productsubtotal linesubtotal netrevenue nettoumsatz positionssumme
		gesamtbetrag gesamt zwischensumme montanttotal totalligne soustotal ventasnetas importetotal valortotal
		subtotaldoproduto subtotaldeproductos`,
		"grosssales grossamount totalsales",
	}},
	{Name: "unit_price", Headers: []string{
		"unitprice",
		"price lineitemprice priceeach priceperunit einzelpreis preis prix prixunitaire precio prezzo",
		"dealprice discountedprice",
		`productprice saleprice sellingprice stuckpreis verkaufspreis prixduproduit preciounitario preciodelproducto
		precounitario precodoproduto valorunitario preco`,
	}},
	{Name: "discount", Headers: guesses(
		"discountamount discountvalue linediscount itemdiscount lineitemdiscount discounts rabattbetrag montantremise "+
			"valordodesconto",
		"discount totaldiscount rabatt remise descuento desconto sconto korting",
	)},
	{Name: "discount_percent", Headers: guesses("discountpercent discountpercentage discountpct discountrate")},
	{Name: "order_discount", Headers: guesses("orderdiscount orderdiscountamount cartdiscount cartdiscountamount")},
	{Name: "refunded_amount", Headers: []string{
		"refundedamount",
		"refundamount amountrefunded",
		"totalrefunded refundtotal orderrefundamount erstattungsbetrag montantrembourse importereembolsado " +
			"valorreembolsado",
	}},
	{
		Name:    "currency",
		Headers: []string{"currency", "currencycode wahrung devise moneda", "ordercurrency ordercurrencycode moeda"},
	},
	{Name: "status", Every: true, Several: true, Headers: []string{
		"status",
		"orderstatus itemstatus linestatus financialstatus paymentstatus returnstatus refundstatus orderstate " +
			"bestellstatus statut",
		`zahlungsstatus zahlstatus auftragsstatus statutdelacommande statutdecommande statutdupaiement etatdelacommande
		estadodelaorden estadodelpedido estadodelpago estadodepago statusdopedido statusdopagamento situacaodopedido`,
	}},
	{Name: "cancelled", Every: true, Several: true, Headers: []string{
		"cancelled canceled",
		"iscancelled iscanceled cancelledat canceledat isrefunded isreturned voided storniert returned refunded",
		`void isvoid isvoided voidedat voiddate cancelleddate canceleddate canceldate cancellationdate cancelledtime
		canceledtime datecancelled datecanceled storno stornodatum storniertam annule annulee datedannulation cancelado
		cancelada anulado anulada fechadecancelacion fechayhoradecancelacion datadecancelamento`,
	}},
	{Name: "name", Headers: []string{
		"productname",
		"itemname lineitemname producttitle itemtitle produktname artikelname artikelbezeichnung",
		`product item article artikel produkt produit producto prodotto produto articulo menuitem nomduproduit
		nombredelproducto nombredeproducto nombreproducto nomedoproduto nomeproduto`,
		"name title",
		"description productdescription itemdescription bezeichnung",
		"titel titre titulo nom nombre nome",
		"beschreibung designation libelle descripcion descricao",
	}},
	{Name: "category_id", Headers: []string{"categoryid"}},
	{Name: "category", Several: true, Headers: []string{
		"category",
		"categories productcategory categorypath categoryname itemcategory kategorie categorie categoria",
	}},
	{
		Name:    "subcategory",
		Headers: []string{"subcategory", "productsubcategory unterkategorie", "souscategorie subcategoria"},
	},
	{Name: "channel", Headers: []string{"channel", "saleschannel orderchannel sourcename createdvia"}},
	{Name: "tags", Headers: []string{"ordertags", "tags"}},
	{Name: "renewal", Headers: []string{"renewal", "isrenewal subscriptionrenewal"}},
	{Name: "version", Headers: []string{"version"}},
	{Name: "items", Headers: []string{"items", "lineitems"}},
}

var (
	// Fields is all that an order file may hold, and so what the user may name.
	Fields       = table.NewSchema(fields)
	ordersSchema = func() *table.Schema {
		required := [][]int{{productField, nameField}, {unitsField}, {timeField, clockField}}
		schema := table.NewSchema(fields[:versionField], required...)
		schema.TakesConstants = true
		return schema
	}()
	returnsSchema = func() *table.Schema {
		schema := table.NewSchema(fields[:versionField], []int{orderField})
		schema.SheetName = "return"
		return schema
	}()
)

// TableSchema returns the columns of a table of orders.
func TableSchema() *table.Schema { return ordersSchema }

// UnitsHeaders returns the usual names of a column of quantities, as a table.Field takes them.
func UnitsHeaders() []string { return Fields.Fields[unitsField].Headers }
