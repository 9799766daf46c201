import { fill, h, show } from '../dom.js';
import { call } from './calls.js';
import { card, field, menu, messageOf, moment, number, valuesOf } from './parts.js';

/**
 * @param {File} file
 * @param {URLSearchParams} query
 */
async function sendOrders(file, query) {
  if (file.size > 64 * 2 ** 20) throw new Error('It is larger than 64 MiB; send it with brisk import');
  const { accepted, late, horizon, warnings = [] } = await call('POST', `events?${query}`, file);
  const advice = `${number(late)} of them are from before ${moment(horizon)}, so no list has them. Give a board a longer window or, to rank history as of its newest order, start Brisk with --clock events.`;
  return [accepted === 1 ? '1 row is stored.' : `${number(accepted)} rows are stored.`, late ? advice : '', ...warnings];
}

/**
 * @param {File} file
 * @param {URLSearchParams} query
 */
async function sendCatalog(file, query) {
  const { products, warnings = [] } = await call('PATCH', `catalog/products?${query}`, file);
  return [`The catalog has ${number(products)} products.`, ...warnings];
}

/**
 * @param {File} file
 * @param {URLSearchParams} query
 */
async function sendCategories(file, query) {
  const { categories, warnings = [] } = await call('PUT', `catalog/categories?${query}`, file);
  return [`Categories in the catalog: ${number(categories)}.`, ...warnings];
}

/** @type {Record<string, string>} */
const LABELS = { map: 'Columns', set: 'Fixed values', date_order: 'Dates', decimal_mark: 'Decimal mark', timezone: 'Time zone', sheet: 'Sheet', encoding: 'Encoding' };

/**
 * Rewords the server's advice, which names parameters, to name the form's fields.
 * @param {string} message
 */
function inFormTerms(message) {
  return message.replace(/^The body: /, '').replaceAll('the body', 'the file').replace(/ \?(\w+)=/g, (whole, name) => (LABELS[name] ? ` “${LABELS[name]}”: ` : whole)).replaceAll('\n', '. ');
}

/** @param {Run} run */
function describeRun(run) {
  if (!run.live) return 'The new lists are held back; Runs says why.';
  return run.checks.every((check) => check.passed) ? 'The lists are up to date.' : "A board's new lists are held back; Runs says why.";
}

/** @param {() => Promise<void>} onRanked */
export function uploader(onRanked) {
  const outcome = h('div', { class: 'stack small', role: 'status', id: 'outcome' });
  const fault = h('p', { class: 'bad small', role: 'alert', hidden: true });
  const reading = h('form', { class: 'fields' },
    menu('Dates such as 01/02/26', { name: 'date_order' }, [['', 'Ask if unclear'], ['dmy', 'Day first'], ['mdy', 'Month first'], ['ymd', 'Year first']]),
    menu('Decimal mark', { name: 'decimal_mark' }, [['', 'Ask if unclear'], ['point', 'Point'], ['comma', 'Comma']]),
    field('Time zone', { name: 'timezone', placeholder: 'UTC' }), field('Sheet', { name: 'sheet' }),
    field(LABELS.encoding, { name: 'encoding', placeholder: 'UTF-8' }),
    field(LABELS.map, { name: 'map', placeholder: 'units=Qty; ts=Day' }), field(LABELS.set, { name: 'set', placeholder: 'units=1' }));
  const options = h('details', { class: 'small' }, h('summary', {}, 'How to read the file'), reading);

  /**
   * @param {Iterable<File>} files
   * @param {typeof sendOrders} send
   */
  async function take(files, send) {
    const pairs = Object.entries(valuesOf(reading)).flatMap(([name, value]) => (name === 'map' || name === 'set' ? value.split(/;|,(?=\s*\w+=)/) : [value]).map((part) => [name, part.trim()]));
    /** @type {string[]} */ const lines = [];
    const say = (/** @type {string[]} */ ...more) => fill(outcome, {}, [...lines, ...more].filter(Boolean).map((line) => h('p', {}, line)));
    show(fault);
    for (const file of [...files]) {
      try {
        say(`Reading ${file.name}…`);
        const query = new URLSearchParams([...pairs.filter(([, value]) => value), ['import_file', file.name]]);
        const [first, ...rest] = await send(file, query);
        lines.push(`${file.name}: ${first}`, ...rest.map(inFormTerms));
      } catch (error) {
        show(fault, `${fault.textContent} ${file.name}: ${inFormTerms(messageOf(error))}.`.trim());
        options.open ||= messageOf(error).includes('?');
      }
    }
    if (lines.length) {
      say('Ranking…');
      lines.push(await call('POST', 'runs').then(describeRun, messageOf));
      await onRanked();
    }
    say();
  }

  const zone = (/** @type {string} */ id, /** @type {string} */ title, /** @type {string} */ about, /** @type {typeof sendOrders} */ send) => {
    const input = h('input', { type: 'file', multiple: send !== sendCategories, id, onchange: () => take(input.files ?? [], send).finally(() => (input.value = '')) });
    return h('label', { class: 'drop' }, title, h('span', { class: 'muted small' }, about), input);
  };
  return {
    takeOrders: (/** @type {Iterable<File>} */ files) => take(files, sendOrders),
    element: card('Add data',
      zone('orders', 'Drop an order file, or choose one', 'CSV, XLSX, JSON or a ZIP of them, with a product, a quantity and a date in each row. Sending it twice counts nothing twice.', sendOrders),
      zone('catalog', 'Add or update products', 'A file of ids, with names and categories', sendCatalog),
      zone('categories', 'Replace the category tree', 'Only if your products name categories by id', sendCategories), options, fault, outcome),
  };
}
