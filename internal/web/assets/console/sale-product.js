// Takes a sale's items from a product of the connected shop.
import { h, show } from '../dom.js';
import { button } from './actions.js';
import { get, queryOf } from './calls.js';
import { field, row, stack } from './parts.js';

const SHOP_TIMEOUT_MS = 60_000;

/** How a shop is kept from selling a sale's stock to others. @type {Record<string, string>} */
export const STOREFRONT_ADVICE = {
  shopify: 'Keep the product active, and off all sales channels, until the sale is over.',
  woocommerce: 'Keep the product’s visibility private until the sale is over.',
};

/**
 * Returns the items that are in stock. One whose stock the shop cannot tell is left for the owner to fill in.
 * @param {ShopProduct} product
 */
function itemsOf(product) {
  const items = product.items.filter((item) => item.stock === null || item.stock > 0);
  if (!items.length) throw new Error(`${product.name} is out of stock. Set its stock in the shop first`);
  const unnamed = items.find((item) => !item.sku);
  if (unnamed) throw new Error(`${unnamed.name} has no SKU. Give it one in the shop first`);
  return items.map(({ stock, shares_stock: isShared, ...item }) => ({ ...item, stock: isShared ? undefined : stock ?? undefined }));
}

/**
 * Returns a part of the form, which shows itself if a shop is connected.
 * @param {(product: ShopProduct, items: Partial<SaleItem>[]) => void} take
 */
export function productPicker(take) {
  const warning = h('p', { class: 'warn small', role: 'status', hidden: true });
  const takeButton = button('Take it from the shop', async () => {
    const text = /** @type {HTMLInputElement} */ (name.querySelector('input')).value.trim();
    if (!text) throw new Error('Give the product’s name or link first');
    const product = /** @type {ShopProduct} */ (await get(`shop/product${queryOf({ q: text })}`, SHOP_TIMEOUT_MS));
    take(product, itemsOf(product));
    show(warning, product.in_storefront ? `Any visitor of your shop can buy ${product.name} now.` : undefined);
    return 'The sizes, prices and stock are filled in.';
  });
  // Enter would otherwise create the sale.
  const onkeydown = (/** @type {Event} */ event) => {
    if (/** @type {KeyboardEvent} */ (event).key !== 'Enter') return;
    event.preventDefault();
    takeButton.click();
  };
  const name = field('A product of your shop, by its name or link', { name: 'product', onkeydown });
  const picker = stack(name, row(takeButton), warning);
  picker.hidden = true;
  // A server without rankings has no shop to ask about.
  get('shop').then((shop) => { picker.hidden = !shop.connected; }, () => {});
  return picker;
}
