import { h } from '../dom.js';
import { call, Problem } from './calls.js';
import { acting, card, faultLine, field, menu, moment, number, pill, renew, table, valuesOf } from './parts.js';

/**
 * @param {Audit} sale
 * @param {'stock' | 'available' | 'held' | 'sold'} counter
 */
export const total = (sale, counter) => sale.items.reduce((sum, item) => sum + item[counter], 0);

/** @param {boolean} isFirst */
function itemFields(isFirst) {
  return h('div', { class: 'fields' }, field('SKU or size', { name: 'sku', required: isFirst }),
    field('Stock', { name: 'stock', type: 'number', min: 1, required: isFirst }), field('Price', { name: 'price', inputmode: 'decimal', placeholder: '180.00' }));
}

/** @param {HTMLFormElement} form */
async function create(form) {
  const { id, ...values } = valuesOf(form);
  const [skus, stocks, prices] = ['sku', 'stock', 'price'].map((name) => new FormData(form).getAll(name).map((value) => String(value).trim()));
  const rules = {
    ...Object.fromEntries(Object.entries(values).filter(([name, value]) => value && !['sku', 'stock', 'price'].includes(name))),
    items: skus.map((sku, i) => ({ sku, stock: Number(stocks[i]), price: prices[i].replace(/^(\d+),(\d\d?)$/, '$1.$2') })).filter((item) => item.sku || item.stock || item.price),
    opens_at: new Date(values.opens_at).toISOString(), per_buyer: Number(values.per_buyer), shipping_countries: values.shipping_countries.match(/[^\s,]+/g),
  };
  await call('PUT', `sales/${encodeURIComponent(id)}`, rules).catch((error) => {
    const isTaken = error instanceof Problem && error.code === 'sale_exists';
    throw isTaken ? new Problem(409, { detail: 'a sale has this id already; choose another' }) : error;
  });
  location.hash = `#/sales/${encodeURIComponent(id)}`;
  return 'The sale is created.';
}

function creation() {
  const soon = new Date(Date.now() + 15 * 60_000);
  const [items, fault] = [h('div', { class: 'stack' }, itemFields(true)), faultLine()];
  /** @type {HTMLFormElement} */
  const form = h('form', { class: 'stack', id: 'creation', onsubmit: acting(() => create(form), fault) },
    h('div', { class: 'fields' }, field('Id, for its address', { name: 'id', required: true, placeholder: 'sneaker-001' }), field('Name', { name: 'name' })),
    h('div', { class: 'pair' }, field('Opens at, in your time zone', {
      name: 'opens_at', type: 'datetime-local', required: true, value: new Date(soon.getTime() - 60_000 * soon.getTimezoneOffset()).toISOString().slice(0, 16),
    }), menu('Order', { name: 'order' }, [['lottery', 'Fair draw'], ['fifo', 'First come, first served']])),
    items,
    h('div', { class: 'fields' },
      field('Currency', { name: 'currency', value: 'USD' }), field('Units a buyer', { name: 'per_buyer', type: 'number', min: 1, value: 1, required: true }),
      field('Time to pay', { name: 'hold', value: '5m' }), field('Least account age', { name: 'min_account_age', value: '30d' }),
      menu('Challenge', { name: 'challenge' }, [['altcha', 'ALTCHA'], ['turnstile', 'Turnstile'], ['none', 'None']])),
    h('div', { class: 'pair' }, field('Sign-in URL', { name: 'login_url', type: 'url', placeholder: 'Without one, it is by invitation' }), field('Checkout URL', { name: 'checkout_url', type: 'url' })),
    h('div', { class: 'pair' }, menu('Payment', { name: 'payment' }, [['', 'At the checkout URL'], ['stripe', 'Stripe']]), field('Countries that Stripe ships to', { name: 'shipping_countries', placeholder: 'US, CA' })),
    fault,
    h('div', { class: 'row' }, h('button', { class: 'button primary' }, 'Create the sale'),
      h('button', { class: 'button', type: 'button', onclick: () => items.appendChild(itemFields(false)).querySelector('input')?.focus() }, 'Add a size')));
  return card('New sale', form);
}

/** @returns {import('./parts.js').View} */
export function sales() {
  const list = h('div');
  async function refresh() {
    const all = /** @type {Audit[]} */ ((await call('GET', 'sales')).sales).sort((a, b) => Date.parse(b.opens_at) - Date.parse(a.opens_at));
    renew(list, table('Sales', ['Sale', 'State', 'Opening', '>Entries', '>Sold'], all.map((sale) => sale.unreadable ? [sale.id, pill('unreadable'), 'The server’s log says why.', '', ''] : [
      h('a', { href: `#/sales/${encodeURIComponent(sale.id)}`, 'data-key': sale.id }, sale.name || sale.id), pill(sale.restored ? 'restored' : sale.state), h('time', {}, moment(sale.opens_at)),
      number(sale.entries), `${number(total(sale, 'sold'))} of ${number(total(sale, 'stock'))}`,
    ]), 'There are no sales yet.'));
  }
  return { content: [h('h1', {}, 'Sales'), card('All sales', list), creation()], refresh };
}
