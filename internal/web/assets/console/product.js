// One product: why it stands where it does, and what the owner can do about it.
import { h } from '../dom.js';
import { button, form } from './actions.js';
import { get, LONG_TIMEOUT_MS, queryOf, send } from './calls.js';
import { bucketChart, lineChart } from './charts.js';
import { explain, sumOf } from './explain.js';
import { addressMenu, boardChoices, card, field, link, menu, note, productLink, row, table } from './parts.js';
import { searchForm, showAgain } from './products.js';
import { count, number, windowWords } from './words.js';

const reopen = () => dispatchEvent(new Event('reopen'));

/** @param {Explanation} product */
function hidingButton(product) {
  const own = product.overrides?.find((override) => override.product && override.hidden);
  if (own) return button('Show it again', () => showAgain(own));
  const path = `overrides/${encodeURIComponent(product.product_id)}`;
  if (product.overrides?.some((override) => override.tag)) {
    return button('Show it despite its tag', async () => {
      await send('PUT', path, { hidden: false });
      await send('POST', 'runs');
      reopen();
    });
  }
  return product.kept_out_by !== 'hidden' && button('Hide it from the lists', async () => {
    await send('PUT', path, { hidden: true });
    reopen();
    return 'It has left all lists. It stays in your shop.';
  });
}

/**
 * @param {string} id
 * @param {Sort} sort
 */
function pinningButton(id, { collection, board, lift_new: liftNew, pins = [] }) {
  const isPinned = pins.includes(id);
  return button(`${isPinned ? 'Unpin it in' : 'Pin it to the top of'} “${collection}”`, async () => {
    const next = isPinned ? pins.filter((pin) => pin !== id) : [id, ...pins];
    await send('PUT', `shop/sorts/${encodeURIComponent(collection)}`, { board, lift_new: liftNew, pins: next });
    reopen();
    return 'Your shop is being sorted again. Its rank and its badge stay as they are.';
  });
}

/**
 * @param {Explanation} product
 * @param {Shop} shop
 */
function actions(product, shop) {
  const sorts = (shop.sorts ?? []).filter((sort) => !sort.undoing);
  return [
    row(hidingButton(product), sorts.map((sort) => pinningButton(product.product_id, sort))),
    !sorts.length && note('To pin a product to the top of a collection, first ', link('have Brisk sort one', '#/shop'), '.'),
  ];
}

/** @param {Explanation} product */
function exclusion(product) {
  /** @param {Record<string, string>} values */
  async function exclude({ what, who, type }) {
    // The later of two flags wins. The lists' own time is used, so that a replay of history stays where it is.
    const run = /** @type {Run} */ (await send('POST', 'runs'));
    const time = new Date(Date.parse(run.computed_at) + 1).toISOString();
    // Shops send their buyers' addresses in small letters.
    const id = what === 'buyer_id' && who.includes('@') ? who.toLowerCase() : who;
    await send('POST', 'events', { type, [what]: id, ts: time });
    await send('POST', 'runs');
    const after = await explanationOf(product.product_id, product.board);
    reopen();
    const change = Math.abs(sumOf(after, 'flagged') - sumOf(product, 'flagged'));
    if (!change) return 'That is stored, but it has changed nothing for this product. Check that it is written as in your export.';
    return `${count(change, 'unit')} of this product ${type === 'flag' ? 'no longer counted' : 'counted again'}.`;
  }
  return card('Exclude an order or a buyer',
    note('For a test order, or someone who buys to push a rank. It holds for all products, in lists and in reports.'),
    form('exclusion', exclude, h('div', { class: 'fields' },
      menu('Action', { name: 'type' }, [['flag', 'Exclude'], ['unflag', 'Count again']]),
      menu('What', { name: 'what' }, [['order_id', 'An order, by its id'], ['buyer_id', 'A buyer, by e-mail or id']]),
      field('Id or e-mail address', { name: 'who', required: true }),
      h('button', { class: 'button' }, 'Apply'))));
}

/** @param {Explanation} product */
function figures(product) {
  const history = product.history.filter((past) => past.state === 'published').reverse();
  const sinceRanked = history.slice(Math.max(history.findIndex((past) => past.rank), 0));
  const places = product.ranks.map((place) => [
    link(place.category_name, `#/products${queryOf({ category: place.category_id, board: product.board })}`),
    `#${number(place.rank)} of ${number(place.total)}`, windowWords(place.window), place.ahead ? productLink(place.ahead, product.board) : '–',
  ]);
  return [
    h('div', { class: 'pair' },
      card('Rank among all products', lineChart('Rank', sinceRanked.map((past) => [Date.parse(past.computed_at), past.rank]), true)),
      card(`Units sold in ${windowWords(product.window)}`, bucketChart(product.buckets),
        sumOf(product, 'sold') > sumOf(product, 'counted') && note(h('span', { class: 'warn' }, 'This colour'), ' shows what does not count.'))),
    card('In each category', table('Ranks', ['Category', '>Rank', 'Over?', 'One place up'], places, 'It is in no list.')),
  ];
}

/**
 * @param {string} id
 * @param {string} board
 * @returns {Promise<Explanation>}
 */
const explanationOf = (id, board) => get(`products/${encodeURIComponent(id)}/explain${queryOf({ board })}`, LONG_TIMEOUT_MS);

/**
 * @param {string} id
 * @param {Record<string, string>} query
 * @returns {Promise<import('./parts.js').View>}
 */
export async function product(id, { board, name }) {
  const [explained, tree, shop] = await Promise.all([explanationOf(id, board), get('categories?parent=all'), get('shop')]);
  const boards = boardChoices(tree);
  const hrefOf = (/** @type {string} */ other) => `#/products/${encodeURIComponent(id)}${queryOf({ board: other, name })}`;
  return {
    content: [
      h('div', { class: 'row apart' },
        h('h1', { dir: 'auto' }, explained.name || name || explained.product_id),
        boards.length > 1 && addressMenu('Ranking', explained.board, boards, hrefOf)),
      h('div', { class: 'card' },
        explain(explained).map((text, i) => h('p', { class: !i && 'lead' }, text)),
        actions(explained, shop)),
      ...figures(explained),
      exclusion(explained),
      h('div', { class: 'card' }, searchForm({ board: explained.board })),
    ],
  };
}
