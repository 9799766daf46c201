// Times, prices and names as the shopper reads them.
import { language, site, t } from '../site.js';
import { itemOf } from './facts.js';

/** @param {number} ms */
export function clock(ms) {
  const seconds = Math.max(Math.ceil(ms / 1000), 0);
  const [days, hours, ...rest] = [seconds / 86_400, (seconds / 3600) % 24, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const time = (days || hours ? [hours, ...rest] : rest).map((part, i) => String(part).padStart(i ? 2 : 1, '0')).join(':');
  return days ? `${t('days', { count: days })} ${time}` : time;
}

/** @param {string | number} time */
export function dateAndTime(time) {
  return new Date(time).toLocaleString(language, { dateStyle: 'medium', timeStyle: 'short' });
}

/**
 * @param {Status} status
 * @param {string} [amount]
 */
export function money(status, amount) {
  return amount ? Number(amount).toLocaleString(language, { style: 'currency', currency: status.currency }) : '';
}

/**
 * @param {Status} status
 * @param {string} sku
 */
export function itemName(status, sku) {
  return itemOf(status, sku)?.name || (status.items.length === 1 && status.name) || sku;
}

/**
 * Returns an item's name, with the quantity where a shopper may choose one.
 * @param {Status} status
 * @param {Wish} choice
 */
export function choiceName(status, { sku, quantity }) {
  return status.per_buyer > 1 ? `${quantity} × ${itemName(status, sku)}` : itemName(status, sku);
}

/**
 * Returns the words for a refusal or a notice.
 * @param {string} code
 */
export function explain(code) {
  return t(code in site.strings ? code : 'refused');
}
