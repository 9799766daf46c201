import { h } from '../dom.js';
import { get, metrics, queryOf } from './calls.js';
import { card, link, movement, note, orderNote, productLink, renew, row, stack, table } from './parts.js';
import { syncWords } from './shop.js';
import { number, publicURL, windowWords } from './words.js';

/** Returns the first board's list that has anything, since a file of older orders fills only a longer window. */
async function topList() {
  const list = /** @type {List} */ (await get('rankings/all?limit=10'));
  if (list.total) return list;
  const tree = /** @type {Categories} */ (await get('categories?parent=all'));
  const board = tree.board_details?.find((other) => other.ranked)?.name;
  return board ? /** @type {List} */ (await get(`rankings/all${queryOf({ limit: 10, board })}`)) : list;
}

function welcome() {
  return [
    h('p', {}, 'Nothing is ranked yet. Brisk needs your orders, and there are two ways to give it them.'),
    h('div', { class: 'pair' },
      card('Keep in step with your shop',
        h('p', {}, 'With one key, Brisk loads a Shopify or WooCommerce shop and keeps its lists current. It can then sort your collections too.'),
        row(link('Connect a shop', '#/shop', 'button primary'))),
      card('Start with an export',
        h('p', {}, 'Export the orders from any shop or till, as CSV or Excel. You see how the file is read before anything is stored.'),
        row(link('Add a file', '#/data', 'button primary')))),
  ];
}

/**
 * Returns what the owner should look at.
 * @param {(name: string) => number} metric
 * @param {Shop} shop
 */
function alerts(metric, shop) {
  const alert = (/** @type {string} */ text, /** @type {string} */ href) => h('p', { class: 'banner' }, text, ' ', link('Look at it', href));
  const isPinned = metric('run_pinned') > 0;
  return [
    isPinned && alert('Shoppers see earlier lists that were chosen by hand, and new orders do not change them.', '#/runs'),
    !isPinned && metric('run_held') > 0 && alert('The newest lists looked wrong, so shoppers still see the last good ones.', '#/runs'),
    !isPinned && metric('run_age_seconds') > metric('run_stale_after_seconds') && alert('The lists have not been updated lately.', '#/status'),
    shop.error && alert('Brisk could not read from your shop the last time that it tried.', '#/shop'),
    metric('shop_push_failing') > 0 && alert('Brisk could not write to your shop the last time that it tried.', '#/shop'),
  ];
}

/** @param {List} list */
function bestSellers(list) {
  const rows = list.items.map((item) => [
    item.rank, productLink(item, list.board), number(item.units ?? 0),
    typeof item.change === 'number' ? movement(item.rank, item.rank + item.change) : '–',
  ]);
  const period = windowWords(list.window);
  return card(`Best sellers of ${period}`,
    table('Best sellers', ['#', 'Product', '>Units counted', '>Change'], rows, `Nothing is ranked, since no sale is from ${period}. Reports show older orders.`),
    orderNote(list),
    row(link('All lists', `#/products${queryOf({ board: list.board })}`, 'button'),
      link('Reports for any period', '#/reports', 'button'),
      link('What shoppers see', publicURL(`bestsellers${queryOf({ board: list.board })}`), 'button')));
}

/** @param {Shop} shop */
function shopCard(shop) {
  if (!shop.connected) return card('Your shop', note('No shop is connected.'), row(link('Connect a shop', '#/shop', 'button'), link('Add a file', '#/data', 'button')));
  const sorted = (shop.sorts ?? []).map((sort) => sort.collection).join(', ');
  return card(shop.address ?? '', h('p', {}, syncWords(shop)),
    note(sorted ? `Sorted by best sellers: ${sorted}.` : 'No collection is sorted by best sellers yet.'),
    row(link('Sync and sorting', '#/shop', 'button')));
}

/** @returns {import('./parts.js').View} */
export function overview() {
  const page = stack();

  async function refresh() {
    const [metric, list, shop, sent] = await Promise.all([metrics(), topList(), get('shop'), get('imports')]);
    const hasFiles = sent.imports.some((/** @type {Import} */ file) => file.state !== 'undone');
    const isNew = !list.total && !shop.connected && !hasFiles && !metric('lines_remembered') && !metric('catalog_products');
    renew(page, isNew ? welcome() : [...alerts(metric, shop), bestSellers(list), shopCard(shop)]);
  }

  return { content: [h('h1', {}, 'Overview'), page], refresh };
}
