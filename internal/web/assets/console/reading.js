// The menus that say how a file is read.
import { h } from '../dom.js';
import { field, menu, valuesOf } from './parts.js';
import { timeZones } from './words.js';

/** The fields that each kind of file has menus for, with their labels. @type {Record<string, Record<string, string>>} */
export const FIELDS = {
  orders: {
    product_id: 'Product id or SKU', name: 'Product name', units: 'Quantity', ts: 'Date', order_id: 'Order number', buyer_id: 'Buyer',
    amount: 'Total of the line', unit_price: 'Price of one', category: 'Category', status: 'Status', region: 'Country or region', type: 'Kind of row',
  },
  products: { product_id: 'Product id or SKU', name: 'Product name', category: 'Category', parent_id: 'Parent of a variant', in_stock: 'In stock', hidden: 'Hidden' },
  categories: { category_id: 'Category id', name: 'Name', parent_id: 'Parent' },
};

/** @type {Record<string, string>} */
export const OPTIONS = { date_order: 'Dates such as 01/02/26', decimal_mark: 'Decimal mark', timezone: 'Time zone', encoding: 'Encoding', sheet: 'Sheet' };

const ENCODINGS = [
  ['', 'Unicode (UTF-8)'], ['windows-1252', 'Western European'], ['windows-1250', 'Central European'], ['windows-1251', 'Cyrillic'],
  ['windows-1253', 'Greek'], ['windows-1254', 'Turkish'], ['windows-1255', 'Hebrew'], ['windows-1256', 'Arabic'], ['windows-1257', 'Baltic'],
  ['windows-874', 'Thai'], ['shift_jis', 'Japanese'], ['gb18030', 'Simplified Chinese'], ['big5', 'Traditional Chinese'], ['euc-kr', 'Korean'],
  ['macintosh', 'Western European, from an older Mac'],
];

/**
 * Returns the label of a field that has no menu of its own until the server asks about it.
 * @param {string} kind
 * @param {string} name
 */
export const labelOf = (kind, name) => FIELDS[kind]?.[name] ?? name[0].toUpperCase() + name.slice(1).replaceAll('_', ' ');

/**
 * @param {FilePreview} preview
 * @param {Record<string, string>} choices
 */
function columnMenus(preview, choices) {
  const { header = [], columns = {}, kind } = preview;
  if (!header.length || !kind) return [];
  const advice = [preview.problem, ...preview.warnings ?? [], preview.faults?.[0]?.message].join(' ');
  const askedAbout = [...advice.matchAll(/\?map=(\w+)=/g)].map((match) => match[1]);
  const chosen = Object.keys(choices).filter((name) => name.startsWith('map.') && choices[name]).map((name) => name.slice('map.'.length));
  const named = header.map((title, i) => [`#${i + 1}`, title]).filter(([, title]) => title);
  return [...new Set([...Object.keys(FIELDS[kind]), ...askedAbout, ...chosen])].map((name) => {
    const value = choices[`map.${name}`] ?? '';
    const automatic = ['', columns[name] && !value ? `${columns[name]} (found)` : 'Automatic'];
    const without = name === 'units' ? ['one', 'None: each row is one unit'] : ['none', 'None'];
    return menu(labelOf(kind, name), { name: `map.${name}`, value }, [automatic, ...named, without]);
  });
}

/**
 * @param {FilePreview} preview
 * @param {Record<string, string>} choices
 * @param {(choices: Record<string, string>) => void} choose
 * @param {boolean} wasOpen
 */
export function readingForm(preview, choices, choose, wasOpen) {
  const option = (/** @type {string} */ name, /** @type {string[][]} */ values) => menu(OPTIONS[name], { name, value: choices[name] }, values);
  const kinds = [['orders', 'Orders'], ['products', 'Products'], ['categories', 'Categories']];
  const mayBeWorkbook = preview.form?.includes('workbook') || preview.problem?.includes('sheet') || choices.sheet;
  const needsChoices = !preview.kind || Boolean(preview.problem) || (preview.bad_rows > 0 && !preview.may_skip);
  const onchange = (/** @type {Event} */ event) => {
    const values = valuesOf(form);
    // Another kind has other fields, and another sheet other columns.
    const startsOver = ['kind', 'sheet'].includes(/** @type {HTMLElement} */ (event.target).getAttribute('name') ?? '');
    choose(Object.fromEntries(Object.entries(values).filter(([name]) => !startsOver || !name.startsWith('map.'))));
  };
  /** @type {HTMLFormElement} */
  const form = h('form', { class: 'stack', id: 'reading', onchange, onsubmit: (event) => event.preventDefault() },
    h('div', { class: 'fields' },
      menu('The file lists', { name: 'kind', value: choices.kind ?? preview.kind }, preview.kind ? kinds : [['', 'Choose…'], ...kinds]),
      option('date_order', [['', 'As the dates show'], ['dmy', 'Day first'], ['mdy', 'Month first'], ['ymd', 'Year first']]),
      option('decimal_mark', [['', 'As the numbers show'], ['point', 'Point, as in 1.50'], ['comma', 'Comma, as in 1,50']]),
      option('timezone', timeZones()),
      option('encoding', ENCODINGS),
      mayBeWorkbook && field(OPTIONS.sheet, { name: 'sheet', value: choices.sheet })),
    h('div', { class: 'fields' }, columnMenus(preview, choices)));
  return h('details', { open: wasOpen || needsChoices }, h('summary', {}, 'How the file is read'), form);
}
