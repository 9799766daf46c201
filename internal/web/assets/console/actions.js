// Buttons and forms that change something, and the questions before them.
import { byId, h, show } from '../dom.js';
import { LONG_TIMEOUT_MS, request } from './calls.js';
import { row, valuesOf } from './parts.js';
import { sentence } from './words.js';

/** Does something, and may say how it went. @typedef {() => Promise<string | void>} Work */

const TOAST_MS = 8000;

let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  byId('toast').textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId('toast').replaceChildren(), TOAST_MS);
}

/** @param {unknown} error */
export const messageOf = (error) => sentence(error instanceof Error ? error.message : String(error));

/**
 * Returns a listener that does some work, once at a time.
 * @param {Work} work
 * @param {HTMLElement} [faults] Where a refusal is shown, if not at the top.
 * @returns {EventListener}
 */
function acting(work, faults) {
  return async (event) => {
    event.preventDefault();
    const control = /** @type {HTMLElement} */ ((event instanceof SubmitEvent && event.submitter) || event.currentTarget);
    // The second click of a double click may land on the button that has taken the place of the first.
    const isSecondClick = event instanceof MouseEvent && event.detail > 1;
    if (control.ariaDisabled || isSecondClick) return;
    control.ariaDisabled = 'true';
    const shownIn = faults ?? byId('refusal');
    show(shownIn);
    try {
      toast((await work()) ?? '');
    } catch (error) {
      // The owner may have gone on to another view meanwhile.
      const place = shownIn.isConnected ? shownIn : byId('refusal');
      show(place, messageOf(error));
      place.scrollIntoView({ block: 'nearest' });
    }
    control.ariaDisabled = null;
    dispatchEvent(new Event('acted'));
  };
}

/**
 * @param {string} text
 * @param {Work} work
 * @param {{key?: string, isMain?: boolean}} options
 */
export function button(text, work, { key = text, isMain = false } = {}) {
  return h('button', { class: isMain ? 'button primary' : 'button', type: 'button', 'data-key': key, onclick: acting(work) }, text);
}

/**
 * Returns a form that shows its own refusal.
 * @param {string} id
 * @param {(values: Record<string, string>, form: HTMLFormElement) => Promise<string | void>} submit
 * @param {...(import('../dom.js').Child | import('../dom.js').Child[])} children
 */
export function form(id, submit, ...children) {
  const fault = h('p', { class: 'bad small', role: 'alert', hidden: true });
  /** @type {HTMLFormElement} */
  const element = h('form', { class: 'stack', id, onsubmit: acting(() => submit(valuesOf(element), element), fault) }, ...children, fault);
  return element;
}

/**
 * Asks before something is done, and returns whether the answer is yes.
 * @param {string} question
 * @param {string} yes The words on its button.
 * @param {...(import('../dom.js').Child | import('../dom.js').Child[])} details
 * @returns {Promise<boolean>}
 */
export function ask(question, yes, ...details) {
  const answerButton = (/** @type {string} */ text, /** @type {boolean} */ isYes) => h('button', {
    class: isYes ? 'button primary' : 'button',
    autofocus: !isYes,
    onclick: (event) => {
      if (event instanceof MouseEvent && event.detail < 2) dialog.close(isYes ? 'yes' : 'no');
    },
  }, text);
  const dialog = h('dialog', { 'aria-label': question },
    h('div', { class: 'stack' }, h('h2', {}, question), ...details, row(answerButton(yes, true), answerButton('Cancel', false))));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((answer) => dialog.addEventListener('close', () => {
    dialog.remove();
    answer(dialog.returnValue === 'yes');
  }));
}

/**
 * @param {Blob} content
 * @param {string} name
 */
function save(content, name) {
  const href = URL.createObjectURL(content);
  h('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * @param {string} path It is relative to /v1.
 * @param {string} name
 */
export async function download(path, name) {
  save(await request('GET', `v1/${path}`, { timeoutMs: LONG_TIMEOUT_MS }), name);
}

/**
 * An apostrophe keeps a spreadsheet from running a cell as a formula.
 * @param {string[][]} rows
 * @param {string} name
 */
export function downloadCSV(rows, name) {
  const cell = (/** @type {string} */ text) => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  save(new Blob(['\ufeff', ...rows.map((cells) => `${cells.map(cell).join(',')}\n`)], { type: 'text/csv' }), name);
}
