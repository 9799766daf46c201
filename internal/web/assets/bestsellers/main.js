import { byId, fill, h, show } from '../dom.js';
import { apiURL, language, site, t } from '../site.js';
import { address, asked, queryOf } from './address.js';
import { lengthOf, PAGE_SIZE, renderMenus, renderPager, renderTabs, renderTree, spanWords } from './controls.js';
import { productCard } from './products.js';

const TIMEOUT_MS = 8000;
const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 30_000;

/** @type {Record<string, string>} */
const ROUTES = { best: 'rankings', movers: 'movers', new: 'new-releases' };

/**
 * What the browser's history keeps beside an address. The run is no part of that, so a shared link shows today's ranks.
 * @typedef {{run?: string, scroll?: number, avoidsEmpty?: boolean}} Visit
 */

/** @returns {Visit} */
const visit = () => history.state ?? {};

/** @param {Visit} changes */
const remember = (changes) => history.replaceState({ ...visit(), ...changes }, '');

let loads = 0;
let retryTimer = 0;
let retryMs = FIRST_RETRY_MS;

/** @param {string} path */
async function get(path) {
  const response = await fetch(apiURL(path), { cache: 'no-cache', signal: AbortSignal.timeout(TIMEOUT_MS) });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.code);
  return reply;
}

/**
 * @param {string} kind
 * @param {List} list
 */
function renderList(kind, list) {
  const title = list.category_id === 'all' ? t(kind) : t('in_category', { list: t(kind), category: list.category_name });
  show(byId('title'), title);
  document.title = [title, site.name].filter(Boolean).join(' · ');
  const time = new Date(list.computed_at).toLocaleString(language, { dateStyle: 'medium', timeStyle: 'short' });
  const span = spanWords(list.window);
  const sentences = [t(`about_${kind}`, { time }), span ? t('period', { span }) : t('period_all'), list.region_fallback && t('region_fallback')];
  show(byId('about'), sentences.filter(Boolean).join(' '));
  fill(byId('products'), {}, list.items.map((item) => productCard(item, item.product_id === asked('product'))));
  const whyEmpty = kind === 'best' && !span ? t('empty') : t(`empty_${kind}`, { span });
  show(byId('empty'), list.items.length ? '' : whyEmpty);
}

/**
 * Gives a badge's link the page that its product is on now, and that product's own id.
 * @param {string} category
 */
async function findProduct(category) {
  const query = queryOf({ board: asked('board'), region: asked('region') });
  const found = await get(`products/${encodeURIComponent(asked('product'))}/ranks${query}`);
  const rank = found.ranks.find((/** @type {{category_id: string}} */ place) => place.category_id === category)?.rank ?? 1;
  history.replaceState({ ...visit(), run: found.run_id }, '', address({ product: found.product_id }));
  return Math.ceil(rank / PAGE_SIZE);
}

/**
 * Returns an address with more to show, where a menu or an old link has led to nothing.
 * @param {List} list
 * @param {Category[]} path
 * @param {number} page
 */
function betterAddress(list, path, page) {
  if (list.items.length) return '';
  if (page > 1) return address({ page: list.total > PAGE_SIZE ? Math.ceil(list.total / PAGE_SIZE) : '' });
  const nearest = [...path].reverse().find((category) => lengthOf(category, 'best'));
  return visit().avoidsEmpty && nearest ? address({ list: 'best', category: nearest.category_id }) : '';
}

/** @param {() => boolean} isCurrent */
async function fetchAndRender(isCurrent) {
  const kind = Object.hasOwn(ROUTES, asked('list')) ? asked('list') : 'best';
  const category = asked('category') || 'all';
  const page = asked('product') ? await findProduct(category) : Math.max(parseInt(asked('page')) || 1, 1);
  const view = { board: asked('board'), region: asked('region'), run: visit().run };
  const [list, tree] = /** @type {[List, Categories]} */ (await Promise.all([
    get(`${ROUTES[kind]}/${encodeURIComponent(category)}${queryOf({ ...view, limit: PAGE_SIZE, offset: (page - 1) * PAGE_SIZE })}`),
    get(`categories${queryOf({ ...view, parent: category })}`),
  ]));
  if (!isCurrent()) return;
  const path = tree.path ?? [];
  const better = betterAddress(list, path, page);
  if (better) {
    history.replaceState({}, '', better);
    await fetchAndRender(isCurrent);
    return;
  }
  renderList(kind, list);
  renderTabs(path[path.length - 1], kind);
  renderTree(tree, kind);
  renderMenus(tree, list);
  renderPager(list, page);
  restoreScroll();
}

function restoreScroll() {
  const marked = document.getElementById('marked');
  const { scroll } = visit();
  if (marked && scroll === undefined) {
    marked.scrollIntoView({ block: 'center' });
    marked.focus({ preventScroll: true });
  } else {
    scrollTo(0, scroll ?? 0);
  }
}

/** @param {string} code */
function showFailure(code) {
  const isWrongAddress = /^(unknown|invalid)_/.test(code);
  const wayOut = isWrongAddress ? h('a', { href: '?' }, t('all_categories')) : h('a', { href: location.search || '?' }, t('try_again'));
  fill(byId('products'), {});
  fill(byId('empty'), {}, t(isWrongAddress ? 'no_list' : 'list_failed'), ' ', wayOut);
  byId('empty').hidden = false;
  byId('pager').hidden = true;
  if (isWrongAddress) return;
  retryTimer = setTimeout(load, retryMs * (0.5 + Math.random()));
  retryMs = Math.min(2 * retryMs, LONGEST_RETRY_MS);
}

async function load() {
  const own = ++loads;
  const isCurrent = () => own === loads;
  clearTimeout(retryTimer);
  byId('results').ariaBusy = 'true';
  try {
    await fetchAndRender(isCurrent);
    retryMs = FIRST_RETRY_MS;
  } catch (error) {
    if (!isCurrent()) return;
    const code = error instanceof Error ? error.message : '';
    if (code === 'unknown_run' && visit().run && !asked('product')) {
      remember({ run: '' });
      await load();
      return;
    }
    showFailure(code);
  }
  if (isCurrent()) byId('results').ariaBusy = null;
}

const isShown = () => !byId('results').ariaBusy && byId('products').childElementCount > 0;

function rememberScroll() {
  if (isShown()) remember({ scroll: scrollY });
}

/**
 * @param {string} href
 * @param {Visit} next
 */
function go(href, next) {
  rememberScroll();
  history.pushState(next, '', href);
  return load();
}

addEventListener('click', async (event) => {
  const link = event.target instanceof Element ? event.target.closest('a') : null;
  const href = link?.getAttribute('href');
  if (!href?.startsWith('?') || event.ctrlKey || event.metaKey || event.shiftKey) {
    rememberScroll();
    return;
  }
  event.preventDefault();
  await go(href, { run: link?.dataset.run });
  byId('title').focus({ preventScroll: true });
});
for (const name of ['board', 'region']) {
  const menu = /** @type {HTMLSelectElement} */ (byId(name));
  menu.addEventListener('change', () => go(address({ [name]: menu.value }), { avoidsEmpty: true }));
}
let scrollTimer = 0;
addEventListener('scroll', () => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(rememberScroll, 150);
});
addEventListener('popstate', load);

// The list is not there yet when the browser would scroll to its old place.
history.scrollRestoration = 'manual';
remember({ run: '' });
load();
