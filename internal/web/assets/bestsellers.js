// The address says which list is shown, so every view can be linked to.
import { byId, fill, h, show } from './dom.js';
import { apiURL, language, site, t } from './site.js';

const PAGE_SIZE = 50;
/** @type {Record<string, string>} */
const ROUTES = { best: 'rankings', movers: 'movers', new: 'new-releases' };

/** @param {string} name */
const asked = (name) => new URLSearchParams(location.search).get(name) ?? '';

/** @param {Record<string, string | number>} values */
const queryOf = (values) => `?${new URLSearchParams(Object.entries(values).filter(([, value]) => value).map(([name, value]) => [name, String(value)]))}`;

/**
 * Returns the address of this view with some changes. Only paging keeps to one run.
 * @param {Record<string, string | number>} changes
 */
function address(changes) {
  return queryOf({ list: asked('list'), category: asked('category'), board: asked('board'), region: asked('region'), ...changes });
}

/** @param {string} path */
async function get(path) {
  const response = await fetch(apiURL(path), { cache: 'no-cache' });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.code);
  return reply;
}

/** @param {string} [url] */
const webURL = (url = '') => (/^https?:\/\//i.test(url) ? url : site.shop && url.startsWith('/') && site.shop.replace(/\/$/, '') + url);

/** @param {Listed} item */
function picture(item) {
  const tile = h('span', { class: 'picture', 'aria-hidden': 'true' }, ((item.name || item.product_id).match(/(?<![\p{L}\p{N}])[\p{L}\p{N}]/gu) ?? []).slice(0, 2).join('').toUpperCase());
  tile.style.setProperty('--hue', String([...item.product_id].reduce((hue, letter) => (hue * 31 + letter.charCodeAt(0) * 47) % 360, 0)));
  if (!site.images || !webURL(item.image)) return tile;
  const image = h('img', { class: 'picture', src: webURL(item.image), alt: '', loading: 'lazy', onerror: () => image.replaceWith(tile) });
  return image;
}

/** @param {Listed} item */
function movement({ change, old_rank: before, new_rank: now }) {
  if (now) return h('span', { class: `move ${!before || before > now ? 'up' : ''}` }, before ? t('was', { now, before }) : t('was_unranked', { now }));
  if (typeof change !== 'number') return null;
  const way = change > 0 ? 'up' : change < 0 ? 'down' : 'steady';
  return h('span', { class: `move ${way}` }, t(way, { count: Math.abs(change) }));
}

/** @param {Listed} item */
function product(item) {
  const name = item.name || item.product_id;
  return h('li', { class: 'card' },
    h('span', { class: item.rank <= 3 ? 'rank top' : 'rank' }, `#${item.rank.toLocaleString(language)}`), picture(item),
    h('div', { class: 'words' }, webURL(item.url) ? h('a', { class: 'name', href: webURL(item.url) }, name) : h('span', { class: 'name' }, name), movement(item)));
}

/** @param {Categories} tree */
function renderTree({ path = [], categories }) {
  const link = (/** @type {Category} */ { category_id: id, name }, /** @type {string} */ place) => h('li', { class: place },
    h('a', { href: address({ category: id === 'all' ? '' : id }), 'aria-current': place === 'here' && 'page' }, id === 'all' ? t('all_categories') : name));
  const children = categories.filter((child) => child.ranked).sort((a, b) => a.name.localeCompare(b.name, language));
  fill(byId('tree'), {}, h('ul', {}, path.map((above, i) => link(above, i === path.length - 1 ? 'here' : 'above')), children.map((child) => link(child, 'below'))));
}

/**
 * @param {string} name
 * @param {string[][]} choices Each is a value and its words.
 * @param {string} chosen
 */
function renderFilter(name, choices, chosen) {
  fill(byId(name), {}, choices.map(([value, words]) => h('option', { value, selected: value === chosen }, words)));
  /** @type {HTMLElement} */ (byId(name).parentElement).hidden = choices.length < 2;
}

/** @type {Record<string, string>} */
const TIME_UNITS = { m: 'minute', h: 'hour', d: 'day' };

/**
 * Says how far back a list looks, which differs from one category to the next. It is empty for all time.
 * @param {List} list
 */
function period({ window: span }) {
  const unit = TIME_UNITS[span.slice(-1)];
  if (!unit) return '';
  return t('period', { span: parseInt(span).toLocaleString(language, { style: 'unit', unit, unitDisplay: 'long' }) });
}

/**
 * @param {string} kind
 * @param {List} list
 * @param {number} page
 */
function renderList(kind, list, page) {
  const title = ['', 'all'].includes(asked('category')) ? t(kind) : t('in_category', { list: t(kind), category: list.category_name });
  const time = new Date(list.computed_at).toLocaleString(language, { dateStyle: 'medium', timeStyle: 'short' });
  show(byId('title'), (document.title = title));
  const sentences = [t(`about_${kind}`, { time }), period(list), list.region_fallback && t('region_fallback')];
  show(byId('about'), sentences.filter(Boolean).join(' '));
  fill(byId('products'), {}, list.items.map(product));
  show(byId('empty'), list.items.length ? '' : t('empty'));

  const [first, last] = [(page - 1) * PAGE_SIZE + 1, Math.min(page * PAGE_SIZE, list.total)];
  const turn = (/** @type {string} */ key, /** @type {number} */ to) => h('a', { class: 'button', href: address({ page: to, run: list.run_id }) }, t(key));
  fill(byId('pager'), {}, page > 1 && turn('previous', Math.min(page - 1, Math.ceil(list.total / PAGE_SIZE))),
    first <= last && h('span', {}, t('page', { first, last, total: list.total })), last < list.total && turn('next', page + 1));
  byId('pager').hidden = page === 1 && last === list.total;
}

async function load() {
  const { search } = location;
  const kind = Object.hasOwn(ROUTES, asked('list')) ? asked('list') : 'best';
  const [category, page] = [asked('category') || 'all', Math.max(parseInt(asked('page')) || 1, 1)];
  const sheet = { board: asked('board'), region: asked('region'), run: asked('run') };
  fill(byId('lists'), {}, Object.keys(ROUTES).map((list) => h('a', { href: address({ list: list === 'best' ? '' : list }), 'aria-current': list === kind && 'page' }, t(list))));
  try {
    const [list, tree] = /** @type {[List, Categories]} */ (await Promise.all([
      get(`${ROUTES[kind]}/${encodeURIComponent(category)}${queryOf({ ...sheet, limit: PAGE_SIZE, offset: (page - 1) * PAGE_SIZE })}`),
      get(`categories${queryOf({ ...sheet, parent: category })}`),
    ]));
    if (search !== location.search) return;
    renderList(kind, list, page);
    renderTree(tree);
    renderFilter('board', tree.boards.map((board) => [board, site.strings[`board_${board}`] ?? board]), list.board);
    renderFilter('region', [['', t('all_regions')], ...tree.regions.map((region) => [region, region])], sheet.region);
  } catch (error) {
    if (search === location.search) await fail(error instanceof Error ? error.message : '', page);
  }
}

/**
 * @param {string} code
 * @param {number} page
 */
async function fail(code, page) {
  if (code === 'unknown_run') {
    history.replaceState(null, '', address({ page }));
    return load();
  }
  const isWrong = /^(unknown|invalid)_/.test(code);
  fill(byId('products'), {});
  fill(byId('empty'), {}, t(isWrong ? 'no_list' : 'list_failed'), ' ', h('a', { href: isWrong ? '?' : location.search || '?' }, t(isWrong ? 'all_categories' : 'try_again')));
  [byId('empty').hidden, byId('pager').hidden] = [false, true];
}

/** @param {string} href */
function go(href) {
  history.pushState(null, '', href);
  return load();
}

addEventListener('click', async (event) => {
  const href = event.target instanceof Element && event.target.closest('a')?.getAttribute('href');
  if (!href || !href.startsWith('?') || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  await go(href);
  byId('title').focus();
});
for (const name of ['board', 'region']) {
  byId(name).addEventListener('change', () => go(address({ [name]: /** @type {HTMLSelectElement} */ (byId(name)).value })));
}
addEventListener('popstate', load);
load();
