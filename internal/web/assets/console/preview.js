// Shows how a file has been read, before it is stored.
import { h } from '../dom.js';
import { note, stack, table, tiles } from './parts.js';
import { labelOf, OPTIONS } from './reading.js';
import { count, days, money, number, sentence } from './words.js';

/**
 * Rewords the server's advice, which names the parameters of a query, to name the form's menus.
 * @param {string} message
 * @param {string} kind
 */
export function inOwnersWords(message, kind = 'orders') {
  const menu = (/** @type {string} */ name) => `the menu “${labelOf(kind, name)}”`;
  return sentence(message
    .replace(/^the body(, sheet "[^"]*")?: (?=is|has)/i, 'the file ')
    .replace(/^the body(, sheet "[^"]*")?: /i, '')
    .replace(/\nThe header, on line.*/s, '')
    .replace(/, or give every row one value with \S+/, '')
    .replace(/found no column for ([\w, ]+?)\. Name it with (\?map=\S+ ?)+/, (_, names) => {
      const labels = names.split(', ').map((/** @type {string} */ name) => `“${labelOf(kind, name)}”`);
      return `Brisk cannot tell the column for ${new Intl.ListFormat('en').format(labels)}. Choose below. `;
    })
    .replace(/\?map=(\w+)=(?=[\s;,.]|$)/g, (_, name) => `“None” in ${menu(name)}`)
    .replace(/\?(?:map|set)=(\w+)=("[^"]*"|'[^']*'|\w+)/g, (_, name) => menu(name))
    .replace(/ or \?(\w+)=[\w/-]+(?<=\?\1=[\w/-]+ or \?\1=[\w/-]+)/g, '')
    .replace(/(?:as in )?\?(\w+)=("[^"]*"|[\w/-]*)/g, (whole, name) => (OPTIONS[name] ? `the menu “${OPTIONS[name]}”` : whole))
    .replace(/\bpass the menu/g, 'use the menu')
    .replace(/\bpass “None”/g, 'choose “None”')
    .replace(/encoding, the menu/, 'encoding in the menu')
    .replaceAll('the body', 'the file')
    .replaceAll('\n', '. ')
    .trim());
}

/** @param {FilePreview} preview */
function verdict({ kind, seems_to_be: seems, problem }) {
  if (!kind) return !problem && h('p', { class: 'warn lead' }, 'Brisk cannot tell what this file lists. Choose that below.');
  if (seems && seems !== kind) return h('p', { class: 'warn lead' }, `You have chosen ${kind}, but this file looks like one of ${seems}.`);
  return h('p', { class: 'lead' }, `This is a file of ${kind}.`);
}

/** @param {FilePreview} preview */
function figures({ kind, rows, known_rows: known, orders }) {
  const remarks = { orders: 'Rows of orders that Brisk has. A line that it has counts once.', products: 'These products will be updated.' };
  const effect = remarks[/** @type {'orders'} */ (kind)] ?? 'Categories that the file lacks will go.';
  /** @type {import('./parts.js').Tile[]} */
  const all = [['Rows', number(rows), orders ? `in ${count(orders.orders, 'order')}` : `of ${kind}`]];
  if (orders) {
    const amounts = Object.entries(orders.amounts).map(([currency, sum]) => `${money(sum)} ${currency}`.trim());
    all.push(['Units', number(orders.units), amounts.length ? `worth ${amounts.join(' and ')}` : 'without prices']);
  }
  all.push(['Already known', known === undefined ? '–' : number(known), known === 0 ? 'All rows are new' : effect]);
  return [
    orders?.from && orders.to && h('p', {}, `Its orders are from ${days({ from: orders.from, to: orders.to })}.`),
    tiles(all),
    orders?.take_backs ? note(`${count(orders.take_backs, 'return or cancellation', 'returns and cancellations')} will be taken off these figures.`) : null,
  ];
}

/**
 * @param {FilePreview} preview
 * @param {string} timeZone
 */
function firstRows({ kind, first_rows: rows = [] }, timeZone) {
  const name = 'The first rows, as they are read';
  if (kind !== 'orders') {
    const titles = ['Id', 'Name', kind === 'products' ? 'Category' : 'Parent'];
    return [h('h3', {}, name), table(name, titles, rows.map((row) => [h('code', {}, row.id), row.name, row.category]), '')];
  }
  const cells = rows.map((row) => [
    h('time', {}, new Date(row.ts ?? 0).toLocaleString('en', { dateStyle: 'medium', timeStyle: 'short', timeZone })),
    row.order_id,
    [row.name, ' ', row.name !== row.id && h('code', {}, row.id), ['sale', 'order'].includes(row.type ?? '') ? '' : ` (${row.type})`],
    number(row.units ?? 0),
    row.amount ? money(row.amount) : '–',
  ]);
  return [h('h3', {}, name), table(name, ['Date', 'Order?', 'Product', '>Quantity', '>Amount?'], cells, '')];
}

/** @param {FilePreview} preview */
function badRows({ kind, bad_rows: total, faults = [], may_skip: maySkip }) {
  const advice = maySkip
    ? 'Correct the file and drop it again, or add the other rows without these.'
    : 'Skipping them would give wrong figures. Change how the file is read below, or correct it and drop it again.';
  const rows = faults.map((fault) => [number(fault.line || (fault.index ?? 0) + 1), inOwnersWords(fault.message, kind)]);
  return [
    h('h3', { class: 'bad' }, `${count(total, 'row')} cannot be read`),
    h('p', {}, advice),
    h('div', { class: 'bounded' }, table('Bad rows', ['Line', 'What is wrong'], rows, '')),
    total > faults.length && note(`These are the first ${number(faults.length)}.`),
  ];
}

/**
 * @param {FilePreview} preview
 * @param {string} timeZone
 */
export function previewOf(preview, timeZone) {
  const hasRows = !preview.problem && preview.rows > 0;
  const isEmpty = preview.kind && !preview.problem && !preview.rows && !preview.bad_rows;
  return stack(
    verdict(preview),
    preview.problem && h('p', { class: 'bad', role: 'alert' }, inOwnersWords(preview.problem, preview.kind)),
    isEmpty && h('p', { class: 'bad', role: 'alert' }, 'It has no rows to add.'),
    hasRows && figures(preview),
    hasRows && firstRows(preview, timeZone),
    (preview.warnings ?? []).map((warning) => h('p', { class: 'warn small' }, inOwnersWords(warning, preview.kind))),
    preview.bad_rows > 0 && badRows(preview));
}
