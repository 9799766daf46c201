// How the console words an admin action for a shop's owner.
import { count, moment, number, words } from './words.js';

/** @typedef {Action['details']} Details */

/** @param {string} text */
const quoted = (text) => `“${text}”`;

/**
 * Actions are kept for over a year, so a time of another year names it.
 * @param {string} time
 */
export function datedMoment(time) {
  const year = new Date(time).getFullYear();
  return year === new Date().getFullYear() ? moment(time) : moment(time).replace(', ', `, ${year}, `);
}

/** @param {Details} details */
const fileOf = ({ file }) => (file ? ` from ${quoted(file)}` : '');

/**
 * @param {string} sale
 * @param {Details} details
 */
function restock(sale, { sku, quantity, total, stock_before: before }) {
  const item = sku ? `${quoted(sku)} in the sale ${sale}` : `the sale ${sale}`;
  if (total !== undefined) return `Set the stock of ${item} to ${number(total)}${before === undefined ? '' : `, from ${number(before)}`}`;
  if (quantity === undefined) return `Changed the stock of ${item}`;
  return quantity < 0 ? `Took away ${count(-quantity, 'unit')} of ${item}` : `Added ${count(quantity, 'unit')} of ${item}`;
}

/** @param {Details} details */
function events(details) {
  if (details.events === details.flags) return `Left ${count(details.flags, 'order or buyer', 'orders or buyers')} out of the lists`;
  if (details.events === details.unflags) return `Let ${count(details.unflags, 'order or buyer', 'orders or buyers')} count again`;
  return `Added ${count(details.events, 'row')} of orders${fileOf(details)}`;
}

/**
 * Each takes the action's subject in quotes, and its details. Those may be missing from one that was refused.
 * @type {Record<string, (subject: string, details: Details) => string>}
 */
const SENTENCES = {
  putSale: (sale, details) => (details.new ? `Created the sale ${sale}` : `Saved the rules of the sale ${sale}`),
  pauseSale: (sale) => `Paused the sale ${sale}`,
  resumeSale: (sale, { recount }) => `Resumed the sale ${sale}${recount ? ', after counting its stock again' : ''}`,
  closeSale: (sale) => `Closed the sale ${sale}`,
  deleteSale: (sale) => `Deleted the sale ${sale}`,
  restockSale: restock,
  recordPurchases: (sale, { added }) => `Recorded ${added === undefined ? 'lost purchases' : count(added, 'lost purchase')} in the sale ${sale}`,
  invite: (sale, { invitations, send }) => `${send ? 'Mailed' : 'Made'} ${invitations ? count(invitations, 'invitation') : 'invitations'} to the sale ${sale}`,
  releaseHold: (hold) => `Released the hold ${hold}`,
  confirmHold: (hold) => `Marked the hold ${hold} as paid`,
  captureHold: (hold) => `Told how the capture of the payment for ${hold} went`,
  refundHold: (hold, { restock: isBack }) => `Marked the purchase ${hold} as refunded${isBack ? ', and put its units on sale again' : ''}`,
  retryWebhook: (id) => `Sent the webhook ${id} again`,

  makeRun: (_, { force, draft }) => (draft ? 'Made a draft of the lists' : `Updated the lists${force ? ', accepting any large change' : ''}`),
  publishRun: (run) => `Chose the lists ${run} by hand, which pauses updates`,
  resumeRuns: () => 'Resumed the updates of the lists',
  rebuild: () => 'Counted all orders again',
  archiveNow: () => 'Archived the newest orders',
  auditRun: () => 'Checked the lists against a second count',
  auditJob: () => 'Checked the lists against a batch job',
  getJobInputs: () => 'Fetched the inputs of a batch job',
  loadJob: () => 'Made lists from a batch job',
  purgeNames: () => 'Removed the product names that orders had supplied',
  eraseBuyers: (_, { buyers }) => `Erased ${buyers ? count(buyers, 'buyer') : 'buyers'}`,
  setOverride: (product, { hidden }) => (hidden === false ? `Let the product ${product} show again` : `Hid the product ${product}`),
  removeOverride: (product) => `Removed the choice to hide or show the product ${product}`,
  setTagOverride: (tag) => `Hid the products with the tag ${tag}`,
  removeTagOverride: (tag) => `Stopped hiding the products with the tag ${tag}`,

  sendEvents: (_, details) => {
    if (details.first_in_minute) return 'Sent orders in this minute';
    return details.events ? events(details) : `Added no orders${fileOf(details)}`;
  },
  replaceProducts: (_, details) => `Replaced the products${fileOf(details)}`,
  changeProducts: (_, details) => `Added or changed products${fileOf(details)}`,
  replaceCategories: (_, details) => `Replaced the categories${fileOf(details)}`,
  changeCategories: (_, details) => `Added or changed categories${fileOf(details)}`,
  undoImport: (id, { files }) => `Undid the import ${files?.length ? `of ${files.map(quoted).join(', ')}` : id}`,
  adoptBuyerKey: () => 'Gave this server the buyer key of another',
  replayCatalog: () => 'Copied the products of another server',

  connectShop: (shop) => (shop ? `Connected the shop ${shop}` : 'Connected a shop'),
  disconnectShop: (shop) => `Disconnected the shop ${shop}`,
  syncShop: () => 'Started to load the shop again',
  startSort: (collection, { pins }) => `Sorted the collection ${collection} by best sellers${pins?.length ? `, with ${count(pins.length, 'product')} pinned` : ''}`,
  endSort: (collection) => `Put back the old order of the collection ${collection}`,
  startBadges: () => 'Started to write badges to the shop',
  endBadges: () => 'Took the badges out of the shop',
  reloadConfig: () => 'Reloaded the server’s settings',
};

/** @param {Action} done */
export function sentenceOf({ action, subject, details }) {
  return (SENTENCES[action]?.(subject && quoted(subject), details) ?? `${action} ${subject}`).trim();
}

/** The rules whose own names would say little. @type {Record<string, string>} */
const RULE_NAMES = {
  rate: 'Turns a second', hold: 'Time to pay', claim: 'Time to claim', per_buyer: 'Units for each buyer', order: 'Who gets to buy',
  invited: 'Number of invited people', ip_limit: 'Accounts for each network address', min_account_age: 'Least age of an account',
};

/** @param {unknown} value */
function valueWords(value) {
  if (value === null || value === '') return 'not set';
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  if (Array.isArray(value)) return value.join(', ') || 'none';
  return /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)$/.test(String(value)) ? datedMoment(String(value)) : String(value);
}

/** @param {RuleChange} change */
function changeWords({ rule, sku = '', from, to }) {
  if (rule === 'item') return to ? `New item ${quoted(sku)}: ${count(to.stock, 'unit')}${to.price ? ` at ${to.price}` : ''}` : `Removed the item ${quoted(sku)}`;
  const name = RULE_NAMES[rule] ?? words(rule).replace(/\burl$/, 'address').replace(/^./, (first) => first.toUpperCase());
  return `${name}${sku && ` of ${quoted(sku)}`}: was ${valueWords(from)}, now ${valueWords(to)}`;
}

/**
 * Returns the lines that go below an action's sentence.
 * @param {Action} done
 * @returns {string[]}
 */
export function changesOf({ details }) {
  const all = details.changes ?? [];
  // All rules of a new sale are changes, and its own page shows them.
  const changes = details.new ? all.filter((change) => change.rule === 'item') : all;
  return [
    ...changes.map(changeWords),
    details.changes?.length === 0 && 'Nothing has changed.',
    details.more_changes > 0 && `And ${count(details.more_changes, 'more change')}`,
    details.rows !== undefined && `The file had ${count(details.rows, 'row')}.`,
    details.state === 'held' && 'The new lists were held back.',
    details.tokens_added?.length > 0 && `New tokens: ${details.tokens_added.join(', ')}`,
    details.tokens_removed?.length > 0 && `Removed tokens: ${details.tokens_removed.join(', ')}`,
  ].filter((line) => typeof line === 'string');
}
