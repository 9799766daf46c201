// What Brisk writes to a connected shop: the order of its collections, and badges.
import { h } from '../dom.js';
import { ask, button, form } from './actions.js';
import { get, Problem, send } from './calls.js';
import { boardChoices, card, menu, note, renew, row, stack, table } from './parts.js';
import { count, moment, sentence } from './words.js';

const PREVIEWED = 10;
const COLLECTION_PREFIX = 'collection:';

/** @type {Record<string, string>} */
const REASONS = { pinned: 'Pinned', new: 'New', ranked: 'Best seller', unranked: 'No recent sales', sold_out: 'Sold out' };

/** @param {string} collection */
const pathOf = (collection) => `shop/sorts/${encodeURIComponent(collection)}`;

/** @param {Push} push */
function pushWords(push) {
  if (push.error) return h('span', { class: 'bad' }, sentence(push.error));
  if (push.undoing) return 'Being undone…';
  return push.pushed_at ? `At ${moment(push.pushed_at)}, ${count(push.changes, 'product')} changed.` : 'About to begin…';
}

/**
 * Returns each collection's handle and name.
 * @param {Shop} state
 */
async function collectionsOf(state) {
  if (state.platform === 'woocommerce') return [['all', 'All products']];
  try {
    const tree = /** @type {Categories} */ (await get(`categories?parent=${COLLECTION_PREFIX}`));
    return tree.categories.map((category) => [category.category_id.slice(COLLECTION_PREFIX.length), category.name]);
  } catch (error) {
    if (error instanceof Problem && error.code === 'unknown_category') return [];
    throw error;
  }
}

/**
 * @param {Record<string, string>} values
 * @param {Sort[]} sorts Those that there are, whose pins stay.
 */
async function startSorting({ collection, board, lift_new: liftNew }, sorts) {
  const rules = { board, lift_new: liftNew, pins: sorts.find((sort) => sort.collection === collection)?.pins };
  const preview = /** @type {SortPreview} */ (await send('POST', `${pathOf(collection)}/preview`, rules));
  const rows = preview.items.slice(0, PREVIEWED).map((item) => [item.position, item.name, item.was, REASONS[item.reason]]);
  const agrees = await ask(`Sort ${preview.title} like this?`, 'Yes, sort it',
    h('p', {}, `Of its ${count(preview.products, 'product')}, ${preview.moves} will move. Brisk keeps the order current, and can put the old one back.`),
    table('The new order', ['New', 'Product', '>Now', 'Why'], rows, 'It has no products.'));
  if (agrees) await send('PUT', pathOf(collection), rules);
}

/** @param {Sort} sort */
function sortRow(sort) {
  const undo = async () => {
    const agrees = await ask(`Stop sorting ${sort.collection}?`, 'Yes, put it back', h('p', {}, 'It gets back the order that it had before Brisk first sorted it.'));
    if (agrees) await send('DELETE', pathOf(sort.collection));
  };
  return [sort.collection, sort.pins?.join(', ') ?? '–', pushWords(sort), row(!sort.undoing && button('Put the old order back', undo, { key: `undo ${sort.collection}` }))];
}

async function startBadges() {
  const preview = /** @type {BadgesPreview} */ (await send('POST', 'shop/badges/preview'));
  const agrees = await ask('Write the badges to your shop?', 'Yes, write them',
    h('p', {}, `${count(preview.badges, 'product')} would get one now. Shoppers see them once your theme has the snippet from Brisk’s guide.`),
    table('Badges', ['Product', 'Badge'], preview.items.slice(0, PREVIEWED).map((item) => [item.name, item.badge]), 'No product has a badge yet.'));
  if (agrees) await send('PUT', 'shop/badges');
}

/** @param {Shop} state */
function badgeState({ badges }) {
  if (!badges) return [note('Brisk can store a badge such as “#3 in Headphones” with each product, for your theme to show.'), row(button('Preview the badges', startBadges))];
  const undo = async () => {
    await send('DELETE', 'shop/badges');
  };
  return [h('p', {}, 'Badges are written to your shop. ', pushWords(badges)), row(!badges.undoing && button('Remove the badges', undo))];
}

/**
 * Returns the cards, and what shows a newer state in them.
 * @param {Shop} first
 */
export async function sortingCards(first) {
  const [collections, tree] = await Promise.all([collectionsOf(first), get('categories?parent=all')]);
  const sorted = stack();
  const badges = stack();
  let sorts = first.sorts ?? [];
  const adding = form('sorting', (values) => startSorting(values, sorts), h('div', { class: 'fields' },
    menu('Collection', { name: 'collection' }, collections),
    menu('Ranking', { name: 'board', value: 'default' }, boardChoices(tree)),
    menu('New products come first', { name: 'lift_new' }, [['', 'No'], ['7d', 'For 7 days'], ['14d', 'For 14 days'], ['30d', 'For 30 days']]),
    h('button', { class: 'button primary' }, 'Preview the order')));
  return {
    cards: [
      card('Sort by best sellers', sorted, collections.length ? adding : note('Brisk knows of no collection in your shop.')),
      card('Badges', badges),
    ],
    show(/** @type {Shop} */ state) {
      sorts = state.sorts ?? [];
      renew(sorted, table('Sorted collections', ['Collection', 'Pinned?', 'Last sorted', '>Action'], sorts.map(sortRow), 'Nothing is sorted yet. You see a preview first.'));
      renew(badges, badgeState(state));
    },
  };
}
