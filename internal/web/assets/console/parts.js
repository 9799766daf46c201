// What the console's views are made of.
import { fill, h } from '../dom.js';
import { queryOf } from './calls.js';
import { boardWords, number, words } from './words.js';

/** @typedef {import('../dom.js').Child} Child */
/** @typedef {import('../dom.js').Attributes} Attributes */
/** A view's content, and what keeps it current. @typedef {{content: Child[], refresh?: () => Promise<void>}} View */

/**
 * @param {string} title
 * @param {...(Child | Child[])} children
 */
export const card = (title, ...children) => h('section', { class: 'card' }, h('h2', {}, title), ...children);

/** @param {...Child} text */
export const note = (...text) => h('p', { class: 'muted small' }, ...text);

/**
 * Returns why a list is not in the order of the units that it shows, where it is not.
 * @param {List} list
 */
export function orderNote({ items }) {
  const isOutOfOrder = items.some((item, i) => i > 0 && (item.units ?? 0) > (items[i - 1].units ?? 0));
  return isOutOfOrder && note('This list does not go by units alone, so a product with fewer can rank higher. Open a product to see why it has its rank.');
}

/** @param {...(Child | Child[])} children */
export const row = (...children) => h('div', { class: 'row' }, ...children);

/** @param {...(Child | Child[])} children */
export const stack = (...children) => h('div', { class: 'stack' }, ...children);

/**
 * @param {string} text
 * @param {string} href
 * @param {string} [kind] Its classes.
 */
export const link = (text, href, kind) => h('a', { href, class: kind, 'data-key': `${text} ${href}` }, text);

/**
 * @param {string} text
 * @param {'good' | 'warn' | 'muted'} tone
 */
export const pill = (text, tone = 'muted') => h('span', { class: `pill ${tone}` }, words(text));

/** @typedef {[name: string, value: string, remark: string, tone?: string]} Tile */

/** @param {Tile[]} all */
export function tiles(all) {
  const tile = (/** @type {Tile} */ [name, value, remark, tone]) => h('div', { class: 'card' },
    h('dt', {}, name), h('dd', { class: tone }, value), h('dd', {}, remark));
  return h('dl', { class: 'tiles' }, all.map(tile));
}

/**
 * @param {string} name
 * @param {string[]} titles One that begins with > is of numbers, and one that ends with ? is left out on a phone.
 * @param {(Child | Child[])[][]} rows
 * @param {string} whenEmpty
 */
export function table(name, titles, rows, whenEmpty) {
  if (!rows.length) return note(whenEmpty);
  const kinds = titles.map((title) => ({ class: `${title.startsWith('>') ? 'number' : ''} ${title.endsWith('?') ? 'optional' : ''}`.trim() || false }));
  return h('div', { class: 'scroller', tabindex: 0, role: 'group', 'aria-label': name, 'data-key': name },
    h('table', {},
      h('thead', {}, h('tr', {}, titles.map((title, i) => h('th', kinds[i], title.replace(/^>|\?$/g, ''))))),
      h('tbody', {}, rows.map((cells) => h('tr', {}, cells.map((cell, i) => h('td', kinds[i], cell)))))));
}

/**
 * @param {{product_id: string, name: string}} product
 * @param {string} [board]
 */
export function productLink({ product_id: id, name }, board) {
  return h('a', { href: `#/products/${encodeURIComponent(id)}${queryOf({ board })}`, 'data-key': id, dir: 'auto' }, name || id);
}

/**
 * Says how a rank has moved.
 * @param {number | null | undefined} rank
 * @param {number | null | undefined} before
 */
export function movement(rank, before) {
  if (!rank) return before ? h('span', { class: 'bad' }, 'gone') : '–';
  if (!before) return h('span', { class: 'good' }, 'new');
  if (rank === before) return h('span', { class: 'muted' }, '–');
  return h('span', { class: rank < before ? 'good' : 'bad' }, `${rank < before ? 'up' : 'down'} ${number(Math.abs(before - rank))}`);
}

/**
 * Returns the way to a category, and links to those below it.
 * @param {Category[]} path
 * @param {Category[]} children
 * @param {(category: string) => string} hrefOf
 */
export function categoryLinks(path, children, hrefOf) {
  if (path.length < 2 && !children.length) return null;
  const chip = (/** @type {Category} */ category) => link(category.name, hrefOf(category.category_id), 'chip');
  const above = path.slice(0, -1).flatMap((category) => [link(category.name, hrefOf(category.category_id)), ' › ']);
  return h('nav', { class: 'stack', 'aria-label': 'Categories' },
    above.length > 0 && h('p', {}, above, h('b', {}, path[path.length - 1].name)),
    children.length > 0 && h('div', { class: 'chips' }, children.map(chip)));
}

/**
 * @param {{offset: number, size: number, total: number}} page
 * @param {(offset: number) => string} hrefOf
 */
export function pager({ offset, size, total }, hrefOf) {
  if (total <= size && !offset) return null;
  return h('nav', { class: 'row', 'aria-label': 'Pages' },
    offset > 0 && link('Previous', hrefOf(Math.max(offset - size, 0)), 'button'),
    note(`${number(Math.min(offset + 1, total))}–${number(Math.min(offset + size, total))} of ${number(total)}`),
    offset + size < total && link('Next', hrefOf(offset + size), 'button'));
}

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

/**
 * @param {string} label
 * @param {Attributes} attributes
 */
export const field = (label, attributes) => h('label', {}, label, h('input', attributes));

/**
 * @param {string} label
 * @param {Attributes & {value?: string}} attributes
 * @param {string[][]} options Each is a value and its words.
 */
export function menu(label, { value: chosen, ...attributes }, options) {
  const option = (/** @type {string[]} */ [value, text]) => h('option', { value, selected: value === chosen }, text ?? value);
  return h('label', {}, label, h('select', { 'data-key': String(attributes.name), ...attributes }, options.map(option)));
}

/**
 * Returns a menu that leads to another address.
 * @param {string} label
 * @param {string} value
 * @param {string[][]} options
 * @param {(value: string) => string} hrefOf
 */
export function addressMenu(label, value, options, hrefOf) {
  const onchange = (/** @type {Event} */ event) => {
    location.hash = hrefOf(/** @type {HTMLSelectElement} */ (event.target).value);
  };
  return menu(label, { name: label, value, onchange }, options);
}

/** @param {Categories} tree */
export const boardChoices = (tree) => (tree.board_details ?? []).map((board) => [board.name, boardWords(board)]);

/** @param {HTMLFormElement} form */
export const valuesOf = (form) => Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim()]));
