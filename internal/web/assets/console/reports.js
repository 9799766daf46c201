import { h } from '../dom.js';
import { button, download, form, messageOf } from './actions.js';
import { get, LONG_TIMEOUT_MS, Problem, queryOf } from './calls.js';
import { card, categoryLinks, field, link, menu, movement, note, pager, pill, row, table, tiles } from './parts.js';
import { days, money, number, settings, timeZones } from './words.js';

/** @typedef {Record<string, string>} Query */

const PAGE_SIZE = 50;
const METRICS = [['units', 'Units'], ['revenue', 'Revenue'], ['orders', 'Orders']];

/**
 * @param {Query} query
 * @param {Record<string, string | number>} changes
 */
const hrefOf = (query, changes) => `#/reports${queryOf({ ...query, offset: '', ...changes })}`;

/**
 * Returns the periods that one click leads to.
 * @param {string} timeZone
 */
function usualPeriods(timeZone) {
  // This locale writes a day as 2026-11-30.
  const [year, month, day] = new Date().toLocaleDateString('sv', { timeZone }).split('-').map(Number);
  const dayOf = (/** @type {number} */ ofMonth, /** @type {number} */ number) => new Date(Date.UTC(year, ofMonth - 1, number)).toISOString().slice(0, 10);
  const today = dayOf(month, day);
  return Object.entries({
    'Last 7 days': { from: dayOf(month, day - 6), to: today },
    'Last 30 days': { from: dayOf(month, day - 29), to: today },
    'This month': { from: dayOf(month, 1), to: today },
    'Last month': { from: dayOf(month - 1, 1), to: dayOf(month, 0) },
    'This year': { from: dayOf(1, 1), to: today },
  });
}

/** @param {Query} query */
function picker(query) {
  const timezone = query.timezone || settings.timezone;
  const chips = usualPeriods(timezone).map(([name, period]) => {
    const isShown = period.from === query.from && period.to === query.to;
    return h('a', { class: 'chip', href: hrefOf(query, period), 'aria-current': isShown && 'true', 'data-key': name }, name);
  });
  const choose = async (/** @type {Query} */ values) => {
    location.hash = hrefOf(query, values);
  };
  return h('div', { class: 'card' }, h('div', { class: 'chips' }, chips), form('period', choose,
    h('div', { class: 'fields' },
      field('First day', { name: 'from', type: 'date', value: query.from, required: true }),
      field('Last day', { name: 'to', type: 'date', value: query.to, required: true }),
      menu('Rank by', { name: 'metric', value: query.metric }, METRICS),
      field('Only products with', { name: 'q', type: 'search', value: query.q, placeholder: 'Any name' }),
      menu('Days begin in', { name: 'timezone', value: timezone }, timeZones()),
      h('button', { class: 'button primary', 'data-key': 'show' }, 'Show'))));
}

/**
 * @param {number} now
 * @param {number | undefined} before
 * @param {(value: number) => string} write
 */
function comparedWith(now, before, write) {
  if (before === undefined) return 'The period before is no longer kept';
  if (!before) return 'None in the period before';
  const percent = Math.round((100 * (now - before)) / before);
  return percent ? `${percent > 0 ? 'Up' : 'Down'} ${number(Math.abs(percent))}% from ${write(before)}` : `About as before, ${write(before)}`;
}

/** @param {PeriodReport} report */
function totals(report) {
  /** @type {import('./parts.js').Tile[]} */
  const all = [
    ['Units sold', number(report.units), comparedWith(report.units, report.before?.units, number)],
    ['Products that sold', number(report.products), comparedWith(report.products, report.before?.products, number)],
  ];
  if (report.metric === 'revenue') all.unshift(['Revenue', money(report.score), comparedWith(report.score, report.before?.score, money)]);
  return tiles(all);
}

/**
 * The lists no longer know the name of a product that only older orders have, so the link carries it.
 * @param {{product_id: string, name: string}} product
 */
const namedLink = ({ product_id: id, name }) => link(name || id, `#/products/${encodeURIComponent(id)}${queryOf({ name })}`);

/** @param {PeriodReport} report */
function soldTable(report) {
  const title = METRICS.find(([metric]) => metric === report.metric)?.[1];
  const write = report.metric === 'revenue' ? money : number;
  const showsUnits = report.metric !== 'units';
  // Without any sale in the period before, every product would be called new.
  const compares = Boolean(report.before?.products);
  const titles = ['#', 'Product', `>${title}`, ...(showsUnits ? ['>Units?'] : []), ...(compares ? ['>Period before?', '>Change in rank'] : [])];
  const rows = report.items.map((item) => [
    item.rank, [namedLink(item), ' ', item.hidden && pill('hidden')], write(item.score),
    ...(showsUnits ? [number(item.units)] : []),
    ...(compares ? [write(item.before?.score ?? 0), movement(item.rank, item.before?.rank)] : []),
  ]);
  return table('Products that sold', titles, rows, report.products ? 'No product with those words has sold.' : 'Nothing has sold in this period. Choose another, or add its orders.');
}

/** @param {PeriodReport} report */
function unsoldTable(report) {
  const rows = report.items.map((item) => [namedLink(item), h('code', {}, item.product_id), item.before ? number(item.before.units) : '–']);
  return table('Products that did not sell', ['Product', 'Id?', '>Units in the period before'], rows,
    'Every product that Brisk knows of has sold. It knows of the others once you add a file of your products.');
}

/**
 * @param {Query} query
 * @param {PeriodReport} report
 */
function results(query, report) {
  const { category = 'all', ...parameters } = query;
  const isUnsold = query.list === 'unsold';
  const tab = (/** @type {string} */ text, /** @type {string} */ list) => h('a', {
    class: 'chip', href: hrefOf(query, { list }), 'aria-current': isUnsold === Boolean(list) && 'true', 'data-key': text,
  }, text);
  const downloading = (/** @type {string} */ format) => () => download(
    `reports/${encodeURIComponent(category)}${queryOf({ ...parameters, offset: '', format })}`,
    `${isUnsold ? 'unsold' : 'sales'}-${report.from}-to-${report.to}.${format}`);
  const children = report.children.filter((child) => isUnsold || child.ranked);
  const comparison = report.before ? ` The period before is ${days(report.before)}.` : '';
  return [
    totals(report),
    card(`${report.category_name}, ${days(report)}`,
      categoryLinks(report.path, children, (other) => hrefOf(query, { category: other })),
      h('div', { class: 'row apart' },
        h('div', { class: 'chips' }, tab('Sold', ''), tab('Did not sell', 'unsold')),
        report.total > 0 && row(button('Download for Excel', downloading('xlsx')), button('Download as CSV', downloading('csv')))),
      isUnsold ? unsoldTable(report) : soldTable(report),
      pager({ offset: Number(query.offset ?? 0), size: PAGE_SIZE, total: report.total }, (offset) => hrefOf(query, { offset })),
      note(`Returns and cancelled orders are taken off, also those that came later. Every other sale counts in full.${comparison}`)),
  ];
}

/**
 * @param {Query} query
 * @returns {Promise<import('./parts.js').View>}
 */
export async function reports(query) {
  const heading = h('h1', {}, 'Reports');
  const { category = 'all', ...parameters } = query;
  try {
    const path = `reports/${encodeURIComponent(category)}${queryOf({ ...parameters, limit: PAGE_SIZE })}`;
    const report = /** @type {PeriodReport} */ (await get(path, LONG_TIMEOUT_MS));
    const shown = { ...query, from: report.from, to: report.to };
    return { content: [heading, picker(shown), ...results(shown, report)] };
  } catch (error) {
    if (!(error instanceof Problem) || error.mayPass || error.status === 401) throw error;
    // The picker stays, since another period or metric is the way out.
    const isCategory = error.code === 'unknown_category';
    const why = isCategory
      ? h('p', {}, 'No sale of this period names that category. ', link('Show all products', hrefOf(query, { category: '' })))
      : h('p', { class: 'bad', role: 'alert' }, messageOf(error));
    return { content: [heading, picker(query), card('There is no such report', why)] };
  }
}
