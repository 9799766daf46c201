// Shows the view that the address names, keeps it current, and says when the server does not answer.
import { byId, fill, h, show } from '../dom.js';
import { form, messageOf } from './actions.js';
import { activity } from './activity.js';
import { Problem, request, setToken, token } from './calls.js';
import { data } from './data.js';
import { overview } from './overview.js';
import { field, link, note } from './parts.js';
import { product } from './product.js';
import { products } from './products.js';
import { reports } from './reports.js';
import { comparison, runs } from './runs.js';
import { sale } from './sale.js';
import { saleEditor } from './sale-form.js';
import { sales } from './sales.js';
import { shop } from './shop.js';
import { status } from './status.js';
import { addFiles, showPending } from './upload.js';
import { moment } from './words.js';

/** @typedef {import('./parts.js').View} View */

const REFRESH_MS = 1500;
/** A view that comes sooner than this replaces the last without a flash of "Loading". */
const LOADING_AFTER_MS = 150;

/** @type {View | undefined} */
let view;
let visits = 0;
let isRefreshing = false;
/** It is set while the view has failed to open for a reason that may pass. */
let needsOpening = false;
let answeredAt = 0;

function signIn() {
  const signing = form('signing', async (values) => {
    setToken(values.token);
    show(byId('refusal'));
    await open();
  },
  h('h1', {}, 'Sign in'),
  field('Admin token', { name: 'token', type: 'password', required: true, autocomplete: 'current-password' }),
  h('button', { class: 'button primary' }, 'Open the console'),
  note('Brisk has saved it in the file admin-token, in its data folder. Whoever runs your server can give it to you.'));
  return { content: [h('div', { class: 'card narrow' }, signing)] };
}

/**
 * @param {string} route
 * @returns {View | Promise<View>}
 */
function viewOf(route) {
  const [path, search] = route.split('?');
  const [, section, id = '', part = ''] = path.split('/').map(decodeURIComponent);
  const query = Object.fromEntries(new URLSearchParams(search));
  switch (section) {
    case 'reports': return reports(query);
    case 'products': return id ? product(id, query) : products(query);
    case 'data': return data();
    case 'shop': return shop();
    case 'runs': return id ? comparison(id, query) : runs();
    case 'activity': return activity(query);
    case 'status': return status();
    case 'sales':
      if (part === 'rules') return saleEditor(id);
      return id ? sale(id) : sales();
    default: return overview();
  }
}

/** @param {unknown} error */
const isSignedOut = (error) => error instanceof Problem && (error.status === 401 || error.status === 403);

/** @param {unknown} error */
async function signOutFor(error) {
  setToken('');
  await open();
  show(byId('refusal'), messageOf(error));
}

/** @param {unknown} error */
function showOutage(error) {
  const age = view ? ` What you see is from ${moment(answeredAt)}.` : '';
  show(byId('banner'), `${messageOf(error)}${age} This page keeps trying.`);
  byId('view').classList.add('stale');
}

function showRecovery() {
  answeredAt = Date.now();
  show(byId('banner'));
  byId('view').classList.remove('stale');
}

/** @param {View} next */
function showView(next) {
  const focused = document.activeElement instanceof HTMLElement ? document.activeElement.dataset.key : undefined;
  fill(byId('view'), {}, next.content);
  byId('view').ariaBusy = null;
  document.title = `${document.querySelector('h1')?.textContent ?? ''} · Brisk`;
  const same = focused && byId('view').querySelector(`[data-key="${CSS.escape(focused)}"]`);
  if (same instanceof HTMLElement) same.focus();
}

/** @param {string} route */
function showTabs(route) {
  const sectionOf = (/** @type {string} */ address) => address.split(/[/?]/)[1];
  byId('tabs').hidden = !token();
  byId('sign-out').hidden = !token();
  for (const tab of byId('tabs').children) {
    tab.ariaCurrent = sectionOf(tab.getAttribute('href') ?? '') === sectionOf(route) ? 'page' : null;
  }
}

async function open() {
  const given = new URLSearchParams(location.hash.slice(1)).get('token');
  if (given) {
    setToken(given);
    history.replaceState(null, '', '#/');
  }
  const visit = ++visits;
  const route = location.hash.slice(1) || '/';
  showTabs(route);
  showPending();
  view = undefined;
  needsOpening = false;
  byId('view').ariaBusy = 'true';
  const loading = setTimeout(() => {
    if (visit === visits) fill(byId('view'), {}, h('p', { class: 'loading', role: 'status' }, 'Loading…'));
  }, LOADING_AFTER_MS);
  try {
    /** @type {View} */
    const next = token() ? await viewOf(route) : signIn();
    await next.refresh?.();
    if (visit !== visits) return;
    view = next;
    showView(next);
    showRecovery();
  } catch (error) {
    if (visit === visits) await failToOpen(error);
  } finally {
    clearTimeout(loading);
  }
}

/** @param {unknown} error */
async function failToOpen(error) {
  if (isSignedOut(error)) {
    await signOutFor(error);
  } else if (error instanceof Problem && error.mayPass) {
    needsOpening = true;
    showView({ content: [h('h1', {}, 'Waiting for the server')] });
    showOutage(error);
  } else {
    const section = `#/${location.hash.split(/[/?]/)[1] ?? ''}`;
    showView({ content: [h('h1', {}, 'This cannot be shown'), h('p', {}, messageOf(error)), h('p', {}, link('Start again', section))] });
    showRecovery();
  }
}

async function refresh() {
  if (isRefreshing || document.hidden || !token()) return;
  isRefreshing = true;
  const visit = visits;
  try {
    // A view that has nothing to keep current still learns whether the server is there.
    await (view?.refresh?.() ?? request('GET', 'healthz'));
    if (visit === visits && needsOpening) await open();
    else if (visit === visits) showRecovery();
  } catch (error) {
    if (visit === visits && isSignedOut(error)) await signOutFor(error);
    else if (visit === visits) showOutage(error);
  }
  isRefreshing = false;
}

byId('sign-out').addEventListener('click', () => {
  setToken('');
  location.reload();
});
addEventListener('hashchange', () => {
  show(byId('refusal'));
  open();
});
addEventListener('reopen', open);
addEventListener('acted', refresh);
// A file may be dropped anywhere. The browser would otherwise leave the console to show it.
addEventListener('dragover', (event) => event.preventDefault());
addEventListener('drop', (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  if (token()) addFiles(event.dataTransfer.files);
});
setInterval(refresh, REFRESH_MS);
open();
