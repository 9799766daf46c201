// What the console's form for a sale knows beyond types.d.ts.
interface FormRules extends SaleRules {
  sign_in?: string; beacon?: string; waiting_list?: boolean; all_or_nothing?: boolean; mail_claim?: string;
  tax?: boolean; tax_behavior?: string; success_url?: string;
}
interface ShopItem { sku: string; name: string; product_id: string; price: string; stock: number | null; shares_stock?: boolean }
interface ShopProduct { name: string; payment: string; currency: string; in_storefront: boolean; items: ShopItem[] }
