import { h } from '../dom.js';
import { get } from './calls.js';
import { card, link, pill, renew, table } from './parts.js';
import { saleForm } from './sale-form.js';
import { moment, number } from './words.js';

/** @type {Record<string, [string, 'good' | 'warn' | 'muted']>} */
const STATES = {
  scheduled: ['not open yet', 'muted'], registering: ['taking entries', 'good'], open: ['open', 'good'], all_held: ['waiting for payments', 'good'],
  paused: ['paused', 'warn'], sold_out: ['sold out', 'muted'], closed: ['closed', 'muted'],
};

/** @param {string} state */
export const stateWords = (state) => STATES[state][0];

/** @param {Audit} sale */
export const statePill = (sale) => (sale.restored ? pill('restored', 'warn') : pill(...STATES[sale.state]));

/**
 * @param {Audit} sale
 * @param {'stock' | 'available' | 'held' | 'sold' | 'waiting'} counter
 */
export const total = (sale, counter) => sale.items.reduce((sum, item) => sum + (item[counter] ?? 0), 0);

/** @param {Audit} sale */
function rowOf(sale) {
  if (sale.unreadable) return [sale.id, pill('unreadable', 'warn'), 'The server’s log says why.', '', ''];
  return [
    link(sale.name || sale.id, `#/sales/${encodeURIComponent(sale.id)}`), statePill(sale), h('time', {}, moment(sale.opens_at)),
    number(sale.entries), `${number(total(sale, 'sold'))} of ${number(total(sale, 'stock'))}`,
  ];
}

/** @returns {import('./parts.js').View} */
export function sales() {
  const list = h('div');

  async function refresh() {
    const all = /** @type {Audit[]} */ ((await get('sales')).sales);
    all.sort((a, b) => Date.parse(b.opens_at) - Date.parse(a.opens_at));
    renew(list, table('Sales', ['Sale', 'State', 'Opening?', '>Entries?', '>Sold'], all.map(rowOf), 'There are no sales yet.'));
  }

  return { content: [h('h1', {}, 'Flash sales'), card('All sales', list), card('New sale', saleForm())], refresh };
}
