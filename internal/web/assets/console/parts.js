// What the console's views are made of.
import { byId, fill, h, show } from '../dom.js';

/** @typedef {import('../dom.js').Child} Child */
/** A view's content, and what keeps it current. @typedef {{content: Child[], refresh?: () => Promise<void>}} View */

/** @param {number} value */
export const number = (value) => value.toLocaleString('en', { maximumFractionDigits: 2 });

/** @param {string} code */
export const words = (code) => code.replaceAll('_', ' ');

/** @param {string | number} time */
export const moment = (time) => new Date(time).toLocaleString('en', { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' });

/** @param {number} seconds */
export function span(seconds) {
  return seconds < 90 ? `${Math.round(seconds)} s` : seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/**
 * @param {string} title
 * @param {...(Child | Child[])} children
 */
export const card = (title, ...children) => h('section', { class: 'card' }, h('h2', {}, title), ...children);

/** @param {string} text */
export const note = (text) => h('p', { class: 'muted small' }, text);

/** @type {Record<string, string>} */
const TONES = { live: 'good', open: 'good', registering: 'good', held: 'warn', paused: 'warn', restored: 'warn', unreadable: 'warn', pinned: 'warn', partial: 'warn', all_held: 'warn' };

/** @param {string} state */
export const pill = (state) => h('span', { class: `pill ${TONES[state] ?? 'muted'}` }, words(state));

/** @param {[name: string, value: string, remark: string, tone?: string][]} all */
export function tiles(all) {
  return h('dl', { class: 'tiles' }, all.map(([name, value, remark, tone]) => h('div', { class: 'card' }, h('dt', {}, name), h('dd', { class: tone }, value), h('dd', {}, remark))));
}

/**
 * @param {string} name
 * @param {string[]} titles One that begins with > is of numbers.
 * @param {(Child | Child[])[][]} rows
 * @param {string} whenEmpty
 */
export function table(name, titles, rows, whenEmpty) {
  if (!rows.length) return note(whenEmpty);
  const kind = (/** @type {number} */ column) => ({ class: titles[column].startsWith('>') && 'number' });
  return h('div', { class: 'scroller', tabindex: 0, role: 'group', 'aria-label': name, 'data-key': name },
    h('table', {}, h('thead', {}, h('tr', {}, titles.map((title, i) => h('th', kind(i), title.replace(/^>/, ''))))),
      h('tbody', {}, rows.map((row) => h('tr', {}, row.map((cell, i) => h('td', kind(i), cell)))))));
}

/** @param {{product_id: string, name: string}} product */
export const productLink = ({ product_id: id, name }) => h('a', { href: `#/products/${encodeURIComponent(id)}`, 'data-key': id }, name || id);

/**
 * Replaces a part that is kept current, if it has changed. Focus and scrolling go to the elements with the same data-key.
 * @param {HTMLElement} part
 * @param {...(Child | Child[])} children
 */
export function renew(part, ...children) {
  // A busy button would come back ready for a second click.
  if (part.querySelector('[aria-disabled]')) return;
  const fresh = fill(/** @type {HTMLElement} */ (part.cloneNode()), {}, ...children);
  if (fresh.isEqualNode(part)) return;
  const keyed = () => [.../** @type {NodeListOf<HTMLElement>} */ (part.querySelectorAll('[data-key]'))];
  const before = new Map(keyed().map((element) => [element.dataset.key, { left: element.scrollLeft, hasFocus: element === document.activeElement }]));
  part.replaceChildren(...fresh.childNodes);
  for (const element of keyed()) {
    const old = before.get(element.dataset.key);
    if (old?.left) element.scrollLeft = old.left;
    if (old?.hasFocus) element.focus({ preventScroll: true });
  }
}

let toastTimer = 0;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Returns a listener that does something for the operator, once at a time, and says how it went.
 * @param {() => Promise<string | undefined>} work
 * @param {HTMLElement} [faults] Where a refusal is shown, if not at the top.
 * @returns {EventListener}
 */
export function acting(work, faults) {
  return async (event) => {
    event.preventDefault();
    const control = /** @type {HTMLElement} */ ((event instanceof SubmitEvent && event.submitter) || event.currentTarget);
    if (control.ariaDisabled) return;
    control.ariaDisabled = 'true';
    const shownIn = faults ?? byId('banner');
    try {
      byId('toast').textContent = (await work()) ?? '';
      show(shownIn);
      clearTimeout(toastTimer);
      toastTimer = setTimeout(() => (byId('toast').textContent = ''), 6000);
    } catch (error) {
      show(shownIn, messageOf(error));
      shownIn.scrollIntoView({ block: 'nearest' });
    }
    control.ariaDisabled = null;
    dispatchEvent(new Event('acted'));
  };
}

/**
 * @param {string} text
 * @param {() => Promise<string | undefined>} work
 * @param {string} key
 */
export const button = (text, work, key = text) => h('button', { class: 'button', type: 'button', 'data-key': key, onclick: acting(work) }, text);

/** A place for a form's refusal. */
export const faultLine = () => h('p', { class: 'bad small', role: 'alert', hidden: true });

/**
 * @param {string} label
 * @param {import('../dom.js').Attributes} attributes
 */
export const field = (label, attributes) => h('label', {}, label, h('input', attributes));

/**
 * @param {string} label
 * @param {import('../dom.js').Attributes} attributes
 * @param {string[][]} options Each is a value and its words.
 */
export const menu = (label, attributes, options) => h('label', {}, label, h('select', attributes, options.map(([value, text]) => h('option', { value }, text ?? value))));

/** @param {HTMLFormElement} form */
export const valuesOf = (form) => Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim()]));
