// The tabs, the tree, the menus and the pager. Each offers only what has something to show.
import { byId, fill, h } from '../dom.js';
import { language, site, t } from '../site.js';
import { address, asked } from './address.js';

export const PAGE_SIZE = 50;

/** @type {Record<string, string>} */
const TIME_UNITS = { m: 'minute', h: 'hour', d: 'day' };

/**
 * Returns a window such as 7d in words, or nothing for all time.
 * @param {string} span
 */
export function spanWords(span) {
  const unit = TIME_UNITS[span.slice(-1)];
  return unit ? parseInt(span).toLocaleString(language, { style: 'unit', unit, unitDisplay: 'long' }) : '';
}

/**
 * @param {Category} category
 * @param {string} kind
 */
export function lengthOf(category, kind) {
  return { best: category.ranked, movers: category.movers, new: category.new_releases }[kind] ?? 0;
}

/**
 * @param {Category} here
 * @param {string} kind
 */
export function renderTabs(here, kind) {
  const offered = ['best', 'movers', 'new'].filter((other) => other === kind || lengthOf(here, other));
  const tab = (/** @type {string} */ list) => h('a', { href: address({ list }), 'aria-current': list === kind && 'page' }, t(list));
  fill(byId('lists'), {}, offered.map(tab));
  byId('lists').hidden = offered.length < 2;
}

/**
 * @param {Categories} tree
 * @param {string} kind
 */
export function renderTree({ path = [], categories }, kind) {
  /**
   * @param {Category} category
   * @param {string} place
   */
  function link(category, place) {
    const href = address({ category: category.category_id, list: lengthOf(category, kind) ? kind : 'best' });
    const name = category.category_id === 'all' ? t('all_categories') : category.name;
    return h('li', { class: place }, h('a', { href, 'aria-current': place === 'here' && 'page' }, h('bdi', {}, name)));
  }
  const children = categories.filter((child) => lengthOf(child, kind)).sort((a, b) => a.name.localeCompare(b.name, language, { numeric: true }));
  fill(byId('tree'), {},
    h('ul', {}, path.map((above, i) => link(above, i === path.length - 1 ? 'here' : 'above'))),
    children.length > 0 && h('ul', { class: 'children' }, children.map((child) => link(child, 'below'))));
}

/**
 * @param {string} name
 * @param {string[][]} choices Each is a value and its words.
 * @param {string} chosen
 */
function renderMenu(name, choices, chosen) {
  fill(byId(name), {}, choices.map(([value, words]) => h('option', { value, selected: value === chosen }, words)));
  /** @type {HTMLElement} */ (byId(name).parentElement).hidden = choices.length < 2;
}

/** @param {BoardDetails} board */
function boardWords(board) {
  const span = spanWords(board.window);
  let ranking = span ? t('ranking_span', { span }) : t('ranking_all');
  if (board.falls_back) ranking = t('ranking_now');
  return site.strings[`board_${board.name}`] ?? (board.metric === 'units' ? ranking : t(`by_${board.metric}`, { ranking }));
}

/** @param {string} region */
function regionWords(region) {
  return /^[A-Z]{2}$/.test(region) ? new Intl.DisplayNames(language, { type: 'region' }).of(region) ?? region : region;
}

/**
 * @param {Categories} tree
 * @param {List} list
 */
export function renderMenus({ board_details: details = [], regions }, list) {
  const boards = details.filter((board) => board.ranked || board.name === list.board);
  const words = boards.map(boardWords);
  // Boards that differ only in rules that shoppers do not see are numbered.
  const numbered = words.map((own, i) => {
    const earlier = words.slice(0, i).filter((other) => other === own).length;
    return earlier ? `${own} (${earlier + 1})` : own;
  });
  renderMenu('board', boards.map((board, i) => [board.name, numbered[i]]), list.board);
  const offered = [...new Set([...regions, asked('region')])].filter(Boolean).map((region) => [region, regionWords(region)]);
  offered.sort((a, b) => a[1].localeCompare(b[1], language));
  renderMenu('region', [['', t('all_regions')], ...offered], asked('region'));
}

/**
 * @param {List} list
 * @param {number} page
 */
export function renderPager(list, page) {
  const first = (page - 1) * PAGE_SIZE + 1;
  const last = Math.min(page * PAGE_SIZE, list.total);
  /**
   * Later pages come from the same run, so that no product is shown twice or missed.
   * @param {string} key
   * @param {number} to
   */
  const turn = (key, to) => h('a', { class: 'button', href: address({ page: to > 1 ? to : '' }), 'data-run': to > 1 && list.run_id }, t(key));
  fill(byId('pager'), {},
    page > 1 && turn('previous', page - 1),
    h('span', {}, t('page', { first, last, total: list.total })),
    last < list.total && turn('next', page + 1));
  byId('pager').hidden = list.total <= PAGE_SIZE;
}
