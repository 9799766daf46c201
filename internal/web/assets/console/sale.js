// One sale: how it is going, and the operator's buttons.
import { h } from '../dom.js';
import { ask, button, download, form } from './actions.js';
import { get, send } from './calls.js';
import { card, field, link, menu, note, renew, row, stack, table, tiles } from './parts.js';
import { buyers, invitations, mail, refunds, roomURL } from './sale-people.js';
import { statePill, stateWords, total } from './sales.js';
import { count, moment, money, number, words } from './words.js';

const SHOWN_HOLDS = 10;

/** @param {string} id */
const pathOf = (id) => `sales/${encodeURIComponent(id)}`;

/** @param {Audit} audit */
const isOver = (audit) => audit.state === 'closed' || audit.state === 'sold_out';

/** @param {Audit['items'][0]} item */
function meter(item) {
  const parts = /** @type {const} */ (['sold', 'held']).map((state) => {
    const part = h('span', { class: state });
    part.style.width = `${(100 * item[state]) / (item.stock || 1)}%`;
    return part;
  });
  return h('div', { class: 'meter', role: 'img', 'aria-label': `${item.sold} sold and ${item.held} reserved, of ${item.stock}` }, parts);
}

/**
 * @param {string} id
 * @param {SaleRules} rules
 */
function restocking(id, rules) {
  return form('restocking', async ({ sku, quantity }, element) => {
    await send('POST', `${pathOf(id)}/restock`, { sku, quantity: Number(quantity) });
    element.reset();
    return `The stock of ${sku} has changed by ${quantity}.`;
  }, row(
    menu('Item', { name: 'sku' }, rules.items.map((item) => [item.sku])),
    field('Units to add', { name: 'quantity', type: 'number', required: true }),
    h('button', { class: 'button' }, 'Restock')));
}

/** @param {Audit} audit */
async function remove(audit) {
  const agrees = await ask('Delete this sale for good?', 'Yes, delete it',
    h('p', {}, 'Its buyers, its entries and the record of its draw are deleted. Download what you need first.'),
    audit.refunds_required > 0 && h('p', { class: 'warn' }, `The list of ${count(audit.refunds_required, 'payment')} to refund is deleted too.`));
  if (!agrees) return '';
  // Only a sale that is over can be deleted.
  if (!isOver(audit)) await send('POST', `${pathOf(audit.id)}/close`);
  await send('DELETE', `${pathOf(audit.id)}?force=true`);
  location.hash = '#/sales';
  return 'The sale is deleted.';
}

/** @param {Audit} audit */
function controls(audit) {
  const { id, state, restored } = audit;
  /**
   * @param {string} action
   * @param {object} [body]
   */
  const steer = async (action, body) => `The sale is ${stateWords((await send('POST', `${pathOf(id)}/${action}`, body)).state)}.`;
  /**
   * @param {string[]} wording The question, the words for yes, and what follows.
   * @param {string} action
   * @param {object} [body]
   */
  const steerIfAgreed = ([question, yes, effect], action, body) => async () => (await ask(question, yes, h('p', {}, effect)) ? steer(action, body) : '');
  const reconcile = steerIfAgreed([
    'Is the sale reconciled?', 'Yes, resume', 'Everything that was paid since the backup must be recorded, or taken from the stock. Otherwise it is sold again.',
  ], 'resume', { reconciled: true });
  const resume = steerIfAgreed(['Resume the sale?', 'Yes, resume', 'The next people in line get their turn at once.'], 'resume');
  const close = steerIfAgreed(['Close the sale for good?', 'Yes, close it', 'Nobody else gets a turn. Those who have one can still pay.'], 'close');
  return [
    restored && button('Resume as reconciled', reconcile),
    !restored && state === 'paused' && button('Resume', resume, { key: 'pause' }),
    !restored && state !== 'paused' && !isOver(audit) && button('Pause', () => steer('pause'), { key: 'pause' }),
    state !== 'closed' && link('Change the rules', `#/${pathOf(id)}/rules`, 'button'),
    state !== 'closed' && button('Close', close),
    (isOver(audit) || !audit.entries) && button('Delete', () => remove(audit)),
  ];
}

/** @param {Audit} audit */
function figures(audit) {
  const isSound = !audit.divergence && !audit.failing;
  return tiles([
    ['Entries', number(audit.entries), isOver(audit) ? 'people took part' : `${number(total(audit, 'waiting'))} waiting for a turn`],
    ['Reserved', number(total(audit, 'held')), `${number(total(audit, 'available'))} still free`],
    ['Sold', number(total(audit, 'sold')), `of ${number(total(audit, 'stock'))}`],
    isSound ? ['Stock check', 'Sound', 'Every unit is accounted for', 'good'] : ['Stock check', 'Failing', 'The sale is paused; see the runbook', 'bad'],
  ]);
}

/**
 * @param {Audit} audit
 * @param {SaleRules} rules
 */
function report(audit, rules) {
  const sold = total(audit, 'sold');
  const revenue = audit.items.reduce((sum, item) => sum + item.sold * Number(rules.items.find((own) => own.sku === item.sku)?.price || 0), 0);
  const refused = Object.values(audit.refusals).reduce((sum, requests) => sum + requests, 0);
  const left = total(audit, 'available');
  const sentences = [
    `${count(audit.entries, 'person', 'people')} entered for ${count(total(audit, 'stock'), 'unit')}.`,
    `${number(sold)} sold${revenue ? `, for ${money(revenue)} ${rules.currency} at the listed prices` : ''}.`,
    left > 0 && `${number(left)} did not sell.`,
    refused > 0 && `${count(refused, 'request')} refused.`,
  ];
  return card('How it went', h('p', { class: 'lead' }, sentences.filter(Boolean).join(' ')),
    row(button('Download every turn', () => download(`${pathOf(audit.id)}/holds?format=csv`, `${audit.id}-holds.csv`))));
}

/** @param {Audit} audit */
function stockTable(audit) {
  const rows = audit.items.map((item) => [
    h('code', {}, item.sku), meter(item), item.waiting === undefined ? '–' : number(item.waiting), number(item.available), number(item.held), number(item.sold),
  ]);
  return table('Stock', ['Item', 'Sold and reserved?', isOver(audit) ? '>Got no turn' : '>Waiting', '>Free', '>Reserved', '>Sold'], rows, '');
}

/** @param {Hold[]} holds */
function holdsTable(holds) {
  const rows = holds.slice(0, SHOWN_HOLDS).map((hold) => [hold.user_id, `${hold.quantity} × ${hold.sku}`, moment(hold.expires_at)]);
  return [table('Paying now', ['Shopper', 'Item', '>Until'], rows, 'It is nobody’s turn.'), holds.length > SHOWN_HOLDS && note(`These are the oldest ${SHOWN_HOLDS}.`)];
}

/** @param {Audit} audit */
function refusalsTable(audit) {
  const rows = Object.entries(audit.refusals).sort((a, b) => b[1] - a[1]).map(([code, requests]) => [words(code), number(requests)]);
  return table('Refusals', ['Reason', '>Requests'], rows, 'Nobody has been refused.');
}

/**
 * @param {string} id
 * @returns {Promise<import('./parts.js').View>}
 */
export async function sale(id) {
  const rules = /** @type {SaleRules} */ (await get(`${pathOf(id)}/rules`));
  const [heading, actions] = [row(), row()];
  const [summary, stock, holds, refusals] = [stack(), stack(), stack(), stack()];
  const restock = restocking(id, rules);
  const mailing = mail();
  const inviting = invitations(id, rules, (await get('mail')).configured);
  const [bought, toRefund] = [buyers(id), refunds(id)];

  async function refresh() {
    const [audit, open] = /** @type {[Audit, {holds: Hold[]}]} */ (await Promise.all([get(`${pathOf(id)}/audit`), get(`${pathOf(id)}/holds?state=held`)]));
    renew(heading, h('h1', {}, audit.name || id), statePill(audit), note(`Opening: ${moment(audit.opens_at)} · `, link('Waiting room', roomURL(id, rules))));
    renew(actions, controls(audit));
    renew(summary,
      audit.restored && card('Restored from a backup', h('p', {}, audit.restored.advice)),
      isOver(audit) && report(audit, rules),
      figures(audit));
    renew(stock, stockTable(audit));
    renew(holds, holdsTable(open.holds));
    renew(refusals, refusalsTable(audit));
    restock.hidden = audit.state === 'closed' && !audit.restored;
    inviting.hidden = isOver(audit);
    await Promise.all([bought.show(total(audit, 'sold')), toRefund.show(audit.refunds_required), get('mail').then(mailing.show)]);
  }

  return {
    content: [
      h('div', { class: 'row apart' }, heading, actions), summary, card('Stock', stock, restock), inviting, mailing.element,
      h('div', { class: 'pair' }, bought.element, toRefund.element),
      h('div', { class: 'pair' }, card('Paying now', holds), card('Refusals', refusals)),
    ],
    refresh,
  };
}
