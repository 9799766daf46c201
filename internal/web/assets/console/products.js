// Finding a product, and browsing the lists.
import { h } from '../dom.js';
import { button, form } from './actions.js';
import { get, LONG_TIMEOUT_MS, queryOf, send } from './calls.js';
import { addressMenu, boardChoices, card, categoryLinks, field, link, movement, note, orderNote, pager, pill, productLink, row, table } from './parts.js';
import { number, windowWords } from './words.js';

/** @typedef {Record<string, string>} Query */

const PAGE_SIZE = 50;
/** This is the most that one request gives. */
const COMPARED_RANKS = 100;
const EARLIEST_DAY = '2000-01-01';
const LISTS = [['rankings', 'Best sellers'], ['movers', 'Movers'], ['new-releases', 'New releases']];

/**
 * @param {Query} query
 * @param {Record<string, string | number>} changes
 */
const hrefOf = (query, changes) => `#/products${queryOf({ ...query, offset: '', ...changes })}`;

/** @param {Query} query */
export function searchForm({ q, board }) {
  const search = async (/** @type {Query} */ values) => {
    location.hash = hrefOf({ board }, { q: values.q });
  };
  return form('search', search,
    row(field('Find a product by part of its name, or its id', { name: 'q', type: 'search', value: q, 'data-key': 'q' }),
      h('button', { class: 'button primary' }, 'Find')));
}

/** @param {Query} query */
async function found({ q, board }) {
  const { items } = /** @type {{items: FoundProduct[]}} */ (await get(`products${queryOf({ q, board, limit: PAGE_SIZE })}`, LONG_TIMEOUT_MS));
  const rows = items.map((item) => [
    [productLink(item, board), ' ', item.hidden && pill('hidden')], h('code', {}, item.product_id), item.rank ? `#${number(item.rank)}` : 'None',
  ]);
  return card('Found',
    table('Products found', ['Product', 'Id?', '>Rank'], rows, `No product of your catalog or of recent orders has “${q}” in its name or its id.`),
    items.length === PAGE_SIZE && note(`These are the first ${PAGE_SIZE}. Type more of the name to narrow them down.`),
    row(link('Back to the lists', hrefOf({ board }, {}), 'button'),
      link('Look in older orders', `#/reports${queryOf({ q, from: EARLIEST_DAY })}`, 'button')));
}

/**
 * @param {List} list
 * @param {List | undefined} other The same list on another board.
 */
function listTable(list, other) {
  const otherRanks = new Map(other?.items.map((item) => [item.product_id, `#${item.rank}`]));
  const beyond = other && other.total > COMPARED_RANKS ? `Not in the top ${COMPARED_RANKS}` : 'None';
  const rows = list.items.map((item) => {
    let change = typeof item.change === 'number' ? movement(item.rank, item.rank + item.change) : '–';
    if (item.new_rank) change = movement(item.new_rank, item.old_rank);
    return [item.rank, productLink(item, list.board), number(item.units ?? 0), other ? otherRanks.get(item.product_id) ?? beyond : change];
  });
  const titles = ['#', 'Product', '>Units counted', other ? `>Rank over ${windowWords(other.window)}` : '>Change'];
  return table('The list', titles, rows, `Nothing is on this list for ${windowWords(list.window)}.`);
}

/** @param {Query} query */
async function browser(query) {
  const { board, region, against, category = 'all' } = query;
  const kind = LISTS.find(([route]) => route === query.list)?.[0] ?? 'rankings';
  const offset = Number(query.offset ?? 0);
  const path = `${kind}/${encodeURIComponent(category)}`;
  const [tree, list, other] = /** @type {[Categories, List, List | undefined]} */ (await Promise.all([
    get(`categories${queryOf({ parent: category, board, region })}`),
    get(path + queryOf({ board, region, offset, limit: PAGE_SIZE })),
    against ? get(path + queryOf({ board: against, region, limit: COMPARED_RANKS })) : undefined,
  ]));
  const boards = boardChoices(tree);
  const choose = (/** @type {string} */ name) => (/** @type {string} */ value) => hrefOf(query, { [name]: value });
  const others = [['', 'Its earlier ranks'], ...boards.filter(([name]) => name !== list.board)];
  return card(`${list.category_name}, over ${windowWords(list.window)}`,
    h('div', { class: 'fields' },
      addressMenu('List', kind, LISTS, choose('list')),
      boards.length > 1 && addressMenu('Ranking', list.board, boards, (name) => hrefOf(query, { board: name, against: '' })),
      boards.length > 1 && addressMenu('Compare with', against, others, choose('against')),
      tree.regions.length > 0 && addressMenu('Region', region, [['', 'Everywhere'], ...tree.regions.map((name) => [name])], choose('region'))),
    categoryLinks(tree.path ?? [], tree.categories.filter((child) => child.ranked), choose('category')),
    listTable(list, other),
    kind !== 'movers' && orderNote(list),
    pager({ offset, size: PAGE_SIZE, total: list.total }, (next) => hrefOf(query, { offset: next })));
}

/**
 * Removes an override, and makes the lists anew.
 * @param {Override} override
 */
export async function showAgain({ product, tag }) {
  await send('DELETE', tag ? `overrides/tags/${encodeURIComponent(tag)}` : `overrides/${encodeURIComponent(product ?? '')}`);
  await send('POST', 'runs');
  dispatchEvent(new Event('reopen'));
  return 'It is no longer hidden.';
}

async function hiddenProducts() {
  const all = /** @type {Override[]} */ ((await get('overrides')).overrides).filter((override) => override.hidden);
  const rows = all.map((override) => [
    override.product ? productLink({ product_id: override.product, name: '' }) : `All with the tag “${override.tag}”`,
    row(button('Show again', () => showAgain(override), { key: `show ${override.product} ${override.tag}` })),
  ]);
  return all.length > 0 && card('Hidden by you', table('Hidden products', ['Product', '>Action'], rows, ''));
}

/**
 * @param {Query} query
 * @returns {Promise<import('./parts.js').View>}
 */
export async function products(query) {
  const cards = await Promise.all(query.q ? [found(query)] : [browser(query), hiddenProducts()]);
  return { content: [h('h1', {}, 'Products'), h('div', { class: 'card' }, searchForm(query)), ...cards] };
}
