// Takes files through their preview one at a time. Its state outlasts a visit to another tab.
import { byId, fill, h } from '../dom.js';
import { button, messageOf } from './actions.js';
import { queryOf, send } from './calls.js';
import { link, note, row } from './parts.js';
import { inOwnersWords, previewOf } from './preview.js';
import { readingForm } from './reading.js';
import { outcomeOf } from './runs.js';
import { count, settings } from './words.js';

const MAX_BYTES = 64 * 2 ** 20;

/**
 * One file on its way in. Its choices are its own, so none carries over to the next.
 * @typedef {{file: File, choices: Record<string, string>, preview?: FilePreview, fault?: string, isBusy?: boolean, isStoring?: boolean}} Upload
 */

/** The first is the one that is shown. @type {Upload[]} */
const waiting = [];

/** The report that is opened once no file waits any more. */
let reportAddress = '';

export const uploadCard = h('section', { class: 'card', id: 'upload', hidden: true });

const isOnDataTab = () => location.hash.startsWith('#/data');

/** Reminds the owner, on the other tabs, of a file that is not stored. */
export function showPending() {
  const [upload] = waiting;
  byId('pending').hidden = !upload || isOnDataTab();
  if (!upload) return;
  const isRefused = upload.fault || upload.preview?.problem;
  fill(byId('pending'), {}, `${upload.file.name} ${isRefused ? 'could not be added' : 'has not been added yet'}. `, link('Go back to it', '#/data'));
}

/** @param {Iterable<File>} files */
export function addFiles(files) {
  // A new file takes the place of one that is only being looked at, or has been refused.
  if (waiting.length === 1 && !waiting[0].isBusy) waiting.pop();
  const wasEmpty = !waiting.length;
  waiting.push(...[...files].map((file) => ({ file, choices: { timezone: settings.timezone } })));
  location.hash = '#/data';
  if (wasEmpty && waiting.length) read(waiting[0]);
  else render();
}

/**
 * Turns the form's choices into a query. Those of columns are called map.FIELD.
 * @param {Record<string, string>} choices
 * @param {Record<string, string>} others
 */
function readingQuery(choices, others) {
  const query = new URLSearchParams(queryOf(others));
  for (const [name, value] of Object.entries(choices)) {
    const field = name.match(/^map\.(.+)/)?.[1];
    if (!value || name === 'kind') continue;
    if (!field) query.append(name, value);
    else if (value === 'one') query.append('set', `${field}=1`);
    else query.append('map', `${field}=${value === 'none' ? '' : value}`);
  }
  return `?${query}`;
}

/** @param {Upload} upload */
async function read(upload) {
  const { choices } = upload;
  upload.isBusy = true;
  upload.fault = undefined;
  render();
  let preview;
  let fault;
  try {
    if (upload.file.size > MAX_BYTES) throw new Error('it is larger than 64 MiB. Export a shorter period, or have it sent with brisk import');
    preview = await send('POST', `imports/preview${readingQuery(choices, { kind: choices.kind })}`, upload.file);
  } catch (error) {
    fault = messageOf(error);
  }
  // The owner may have made another choice meanwhile.
  if (upload.choices !== choices) return;
  Object.assign(upload, { preview, fault, isBusy: false });
  render();
}

/** @param {Upload} upload */
function finish(upload) {
  if (waiting[0] !== upload) return;
  waiting.shift();
  if (waiting.length) {
    read(waiting[0]);
    return;
  }
  render();
  if (reportAddress && isOnDataTab()) location.hash = reportAddress;
  reportAddress = '';
}

/**
 * @param {Upload} upload
 * @param {FilePreview} preview
 */
async function store(upload, preview) {
  const query = readingQuery(upload.choices, { import_file: upload.file.name, skip_bad_rows: preview.may_skip ? 'true' : '' });
  const [method, path] = { orders: ['POST', 'events'], products: ['PATCH', 'catalog/products'] }[preview.kind] ?? ['PUT', 'catalog/categories'];
  Object.assign(upload, { isBusy: true, isStoring: true });
  render();
  try {
    await send(method, path + query, upload.file);
  } catch (error) {
    Object.assign(upload, { fault: inOwnersWords(messageOf(error)), isBusy: false, isStoring: false });
    render();
    return '';
  }
  const lists = await send('POST', 'runs').then(outcomeOf, messageOf);
  const { from, to } = preview.orders ?? {};
  if (from) reportAddress = `#/reports${queryOf({ from, to, timezone: upload.choices.timezone })}`;
  finish(upload);
  return `${upload.file.name} is added, with ${count(preview.rows, 'row')}. ${lists}`;
}

/**
 * @param {Upload} upload
 * @param {FilePreview} preview
 */
function storeButton(upload, preview) {
  if (preview.problem || !preview.kind || !preview.rows || (preview.bad_rows && !preview.may_skip)) return null;
  const text = { orders: 'Add these orders', products: 'Add these products' }[preview.kind] ?? 'Replace the categories';
  const skipping = preview.bad_rows ? ` and skip ${count(preview.bad_rows, 'bad row')}` : '';
  return button(text + skipping, () => store(upload, preview), { key: 'store', isMain: true });
}

function render() {
  const [upload] = waiting;
  uploadCard.hidden = !upload;
  showPending();
  if (!upload) return;
  if (upload.isStoring) {
    fill(uploadCard, {}, h('h2', {}, upload.file.name), h('p', { class: 'loading', role: 'status' }, 'Adding the file…'));
    return;
  }
  const { preview, isBusy, fault } = upload;
  const focused = document.activeElement?.getAttribute('name');
  const wasOpen = uploadCard.querySelector('details')?.open && uploadCard.dataset.file === upload.file.name;
  const choose = (/** @type {Record<string, string>} */ choices) => {
    upload.choices = choices;
    read(upload);
  };
  uploadCard.dataset.file = upload.file.name;
  fill(uploadCard, {},
    h('h2', {}, upload.file.name),
    isBusy && h('p', { class: 'loading', role: 'status' }, 'Reading the file…'),
    fault && h('p', { class: 'bad', role: 'alert' }, fault),
    preview && !isBusy && previewOf(preview, upload.choices.timezone),
    preview && readingForm(preview, upload.choices, choose, Boolean(wasOpen)),
    row(preview && !isBusy && storeButton(upload, preview),
      fault && !preview && button('Try again', () => read(upload)),
      button('Discard this file', async () => finish(upload))),
    waiting.length > 1 && note(`Next: ${waiting.slice(1).map((other) => other.file.name).join(', ')}`));
  if (focused) /** @type {HTMLElement | null} */ (uploadCard.querySelector(`[name="${CSS.escape(focused)}"]`))?.focus();
}
