import { h } from '../dom.js';
import { call, request } from './calls.js';
import { acting, button, card, faultLine, field, menu, moment, note, number, pill, renew, table, tiles, valuesOf, words } from './parts.js';
import { total } from './sales.js';

const SHOWN_HOLDS = 10;

/** @param {Audit['items'][0]} item */
function meter(item) {
  return h('div', { class: 'meter', role: 'img', 'aria-label': `${item.sold} sold and ${item.held} held, of ${item.stock}` }, /** @type {const} */ (['sold', 'held']).map((state) => {
    const part = h('span', { class: state });
    part.style.width = `${(100 * item[state]) / (item.stock || 1)}%`;
    return part;
  }));
}

/**
 * @param {string} path
 * @param {Audit} audit
 */
function restocking(path, audit) {
  const fault = faultLine();
  /** @type {HTMLFormElement} */
  const form = h('form', {
    class: 'row', id: 'restocking',
    onsubmit: acting(async () => {
      const { sku, quantity } = valuesOf(form);
      await call('POST', `${path}/restock`, { sku, quantity: Number(quantity) });
      form.reset();
      return `The stock of ${sku} has changed by ${quantity}.`;
    }, fault),
  }, menu('Item', { name: 'sku' }, audit.items.map((item) => [item.sku])), field('Units to add', { name: 'quantity', type: 'number', required: true }), h('button', { class: 'button' }, 'Restock'));
  return h('div', { class: 'stack' }, form, fault);
}

/**
 * @param {string} path
 * @param {Audit} audit
 */
function controls(path, { id, state, restored }) {
  const steer = (/** @type {string} */ action) => async () => `The sale is ${words((await call('POST', `${path}/${action}`)).state)}.`;
  const download = async () => {
    const href = URL.createObjectURL(await (await request('GET', `v1/${path}/holds?format=csv`)).blob());
    h('a', { href, download: `${id}-holds.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    return undefined;
  };
  const reconcile = async () => {
    if (!confirm('Is everything that was paid since the backup recorded, or taken from the stock? Otherwise it is sold again.')) return undefined;
    return `The sale is ${words((await call('POST', `${path}/resume`, { reconciled: true })).state)}.`;
  };
  return [
    h('a', { class: 'button', href: path, 'data-key': 'room' }, 'Waiting room'), button('Holds as CSV', download),
    restored && button('Resume as reconciled', reconcile),
    !restored && state !== 'closed' && button(state === 'paused' ? 'Resume' : 'Pause', steer(state === 'paused' ? 'resume' : 'pause'), 'pause'),
    state !== 'closed' && button('Close', async () => (confirm('Close the sale for good? Open holds run their course.') ? steer('close')() : undefined)),
  ];
}

/**
 * @param {string} id
 * @returns {Promise<import('./parts.js').View>}
 */
export async function sale(id) {
  const path = `sales/${encodeURIComponent(id)}`;
  const [heading, actions, figures, stock, holds, refusals] = [h('div', { class: 'row' }), h('div', { class: 'row' }), h('div'), h('div'), h('div', { class: 'stack' }), h('div')];
  const advice = h('div');
  const restock = restocking(path, await call('GET', `${path}/audit`));

  async function refresh() {
    const [audit, status, open] = /** @type {[Audit, Status, {holds: Hold[]}]} */ (await Promise.all([`${path}/audit`, path, `${path}/holds?state=held`].map((part) => call('GET', part))));
    const isSound = !audit.divergence && !audit.failing;
    renew(heading, h('h1', {}, audit.name || id), pill(audit.state), h('span', { class: 'muted small' }, `Opening: ${moment(audit.opens_at)}`));
    renew(actions, controls(path, audit));
    renew(advice, audit.restored && card('Restored from a backup', h('p', {}, audit.restored.advice)));
    advice.hidden = !audit.restored;
    renew(figures, tiles([
      ['Entries', number(audit.entries), `of ${number(audit.passes)} with a pass`], ['Held', number(total(audit, 'held')), `${number(total(audit, 'available'))} available`],
      ['Sold', number(total(audit, 'sold')), `of ${number(total(audit, 'stock'))}`],
      ['To refund', number(audit.refunds_required), 'payments that got no unit', audit.refunds_required ? 'warn' : ''],
      ['Audit', isSound ? 'Sound' : audit.failing ? 'Failing' : `${audit.divergence} off`, isSound ? 'Counters match the holds' : 'See the runbook', isSound ? 'good' : 'bad'],
    ]));
    renew(stock, table('Stock', ['Item', 'Sold and held', '>Served', '>Free', '>Held', '>Sold'],
      audit.items.map((item, i) => [h('code', {}, item.sku), meter(item), number(status.items[i]?.serving ?? 0), number(item.available), number(item.held), number(item.sold)]), ''));
    renew(holds, table('Open holds', ['Account', 'Item', '>Until'], open.holds.slice(0, SHOWN_HOLDS).map((hold) => [hold.user_id, `${hold.quantity} × ${hold.sku}`, moment(hold.expires_at)]), 'No hold is open.'),
      open.holds.length > SHOWN_HOLDS && note(`These are the oldest ${SHOWN_HOLDS}.`));
    renew(refusals, table('Refusals', ['Reason', '>Requests'], Object.entries(audit.refusals).sort((a, b) => b[1] - a[1]).map(([code, count]) => [words(code), number(count)]), 'Nobody has been refused.'));
    restock.hidden = audit.state === 'closed' && !audit.restored;
  }

  return {
    content: [h('div', { class: 'row apart' }, heading, actions), advice, figures, card('Stock and lines', stock, restock), h('div', { class: 'pair' }, card('Open holds', holds), card('Refusals', refusals))],
    refresh,
  };
}
