// Adding files, and taking them back.
import { h } from '../dom.js';
import { ask, button } from './actions.js';
import { get, send } from './calls.js';
import { card, link, note, renew, row, stack, table } from './parts.js';
import { addFiles, uploadCard } from './upload.js';
import { count, moment } from './words.js';

const FIRST_SHOWN = 10;

/** @param {Import} sent */
async function undo(sent) {
  const effects = [
    sent.events > 0 && h('p', {}, `Its ${count(sent.events, 'row')} of orders leave the lists and the reports, unless they have also come another way.`),
    sent.catalog && h('p', {}, 'Your products and categories go back to what they were before it.'),
  ];
  if (!await ask(`Undo ${sent.files.join(', ') || 'this import'}?`, 'Yes, undo it', effects, note('You can add the file again later.'))) return '';
  const undone = await send('POST', `imports/${sent.id}/undo`);
  const isCatalogLeft = sent.catalog && !undone.catalog_restored;
  return isCatalogLeft ? 'The import is undone. Your products have been replaced since, and stay.' : 'The import is undone.';
}

/** @param {Import} sent */
function rowOf(sent) {
  const content = [sent.events && `${count(sent.events, 'row')} of orders`, sent.catalog && 'products or categories'];
  return [
    sent.files.join(', ') || sent.id,
    moment(sent.sent_at),
    content.filter(Boolean).join(', '),
    sent.state === 'undone' ? 'Undone' : row(button('Undo', () => undo(sent), { key: `undo ${sent.id}` })),
  ];
}

function dropZone() {
  /** @type {HTMLInputElement} */
  const input = h('input', {
    type: 'file', id: 'file', multiple: true,
    onchange: () => {
      addFiles(input.files ?? []);
      input.value = '';
    },
  });
  return h('label', { class: 'drop' }, 'Drop a file here, or choose one',
    h('span', { class: 'muted small' }, 'Orders, products or categories, as CSV, Excel or JSON. Nothing is stored until you have seen how it is read.'),
    input);
}

/** @returns {import('./parts.js').View} */
export function data() {
  const list = stack();
  let shown = FIRST_SHOWN;

  async function refresh() {
    const imports = /** @type {Import[]} */ ((await get('imports')).imports);
    const showAll = async () => {
      shown = Infinity;
    };
    renew(list,
      table('Imports', ['File', 'Added?', 'Content', '>Take back'], imports.slice(0, shown).map(rowOf), 'No file has been added yet.'),
      imports.length > shown && row(button('Show older ones', showAll)));
  }

  const shopHint = note('With Shopify or WooCommerce you need no files: ', link('connect the shop', '#/shop'), '.');
  return { content: [h('h1', {}, 'Add data'), uploadCard, h('div', { class: 'card' }, dropZone(), shopHint), card('Files that you have added', list)], refresh };
}
