import { h } from '../dom.js';
import { call, request } from './calls.js';
import { lineChart } from './charts.js';
import { importList } from './imports.js';
import { card, number, productLink, renew, span, table, tiles } from './parts.js';
import { uploader } from './upload.js';

const KEPT_SAMPLES = 150;

/** Events accepted so far, by time, since the console was opened. @type {[number, number][]} */
const samples = [];

/** Returns a function that gives the first value of a metric, or 0. */
async function metrics() {
  const text = await (await request('GET', 'metrics')).text();
  return (/** @type {string} */ name) => Number(text.match(new RegExp(`^brisk_${name}(?:\\{.*\\})? (\\S+)$`, 'm'))?.[1] ?? 0);
}

/** Returns the first board's list that has anything, since a file of older orders fills only a longer window. */
async function topList() {
  let list = /** @type {List} */ (await call('GET', 'rankings/all?limit=10'));
  for (const board of list.total ? [] : (await call('GET', 'categories?parent=all')).boards) {
    if (!list.total) list = await call('GET', `rankings/all?limit=10&board=${encodeURIComponent(board)}`);
  }
  return list;
}

/** @returns {import('./parts.js').View} */
export function overview() {
  const [figures, rate, top] = [h('div'), h('div'), h('div', { class: 'stack' })];

  async function refresh() {
    const metric = await metrics();
    if (Date.now() - (samples.at(-1)?.[0] ?? 0) > 900 && samples.push([Date.now(), metric('events_accepted_total')]) > KEPT_SAMPLES) samples.shift();
    /** @type {[number, number][]} */
    const rates = samples.slice(1).map(([time, count], i) => [time, Math.max((1000 * (count - samples[i][1])) / (time - samples[i][0]), 0)]);
    const [age, lag] = [metric('run_age_seconds'), metric('lag_seconds')];
    const trouble = metric('run_pinned') ? 'A run is pinned' : metric('run_held') ? 'A board or the newest run is held' : age > metric('run_stale_after_seconds') && 'That is stale';
    renew(figures, tiles([
      ['Events a second', rates.length ? number(Math.round(rates[rates.length - 1][1])) : '–', `${number(metric('events_accepted_total'))} since the start`],
      ['Age of the lists', span(age), trouble || `The last run took ${number(metric('run_duration_seconds'))} s`, trouble ? 'warn' : ''],
      ['Counting', lag < 1 ? 'Current' : `${span(lag)} behind`, `${number(metric('lines_remembered'))} lines remembered`, lag > 120 ? 'warn' : ''],
      ['Catalog', number(metric('catalog_products')), 'products'],
    ]));
    renew(rate, lineChart('Events a second', rates.length > 1 ? rates : []));
    const list = await topList();
    renew(top,
      table('Best sellers', ['#', 'Product', '>Units', '>Score'], list.items.map((item) => [item.rank, productLink(item), number(item.units ?? 0), number(item.score ?? 0)]), metric('events_accepted_total') ? 'Nothing is ranked: no order so far counts in a board’s window.' : 'Nothing is ranked yet. Add an order file.'),
      h('p', { class: 'row apart muted small' }, `Board ${list.board}, over ${list.window}`, h('a', { href: `bestsellers?board=${encodeURIComponent(list.board)}`, 'data-key': 'page' }, 'Open the public page')));
    await imports.refresh();
  }

  const imports = importList(refresh);
  const upload = uploader(refresh);
  const page = h('div', {
    class: 'stack', ondragover: (event) => event.preventDefault(),
    ondrop: (event) => {
      if (event.target instanceof HTMLInputElement || !(event instanceof DragEvent)) return;
      event.preventDefault();
      upload.takeOrders(event.dataTransfer?.files ?? []);
    },
  }, figures, h('div', { class: 'pair' }, card('Best sellers', top), upload.element), imports.element, card('Events a second', rate));
  return { content: [h('h1', {}, 'Overview'), page], refresh };
}
