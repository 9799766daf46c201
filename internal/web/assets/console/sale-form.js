// The form that creates a sale, or changes its rules.
import { h, show } from '../dom.js';
import { form } from './actions.js';
import { get, Problem, send } from './calls.js';
import { card, field, link, menu, note, row, stack } from './parts.js';
import { productPicker, STOREFRONT_ADVICE } from './sale-product.js';

const OPENS_IN_MS = 15 * 60_000;

/** @type {FormRules} */
const USUAL_RULES = {
  items: [], opens_at: '', order: 'lottery', currency: 'USD', per_buyer: 1, hold: '5m', min_account_age: '30d', challenge: 'altcha', mail_claim: '30m',
};

/** @param {string | number} time */
function localTime(time) {
  const date = new Date(time);
  return new Date(date.getTime() - 60_000 * date.getTimezoneOffset()).toISOString().slice(0, 16);
}

/**
 * Returns a menu that also offers a value which was set another way.
 * @param {string} label
 * @param {string} name
 * @param {string} value
 * @param {string[][]} options
 */
function ruleMenu(label, name, value, options) {
  return menu(label, { name, value }, options.some(([known]) => known === value) ? options : [...options, [value]]);
}

/**
 * @param {Partial<SaleItem>} item
 * @param {boolean} isNeeded
 */
function itemFields(item, isNeeded) {
  return h('div', { class: 'fields' },
    field('SKU or size', { name: 'sku', required: isNeeded, value: item.sku }),
    field('Stock', { name: 'stock', type: 'number', min: 1, required: isNeeded, value: item.stock }),
    field('Price', { name: 'price', inputmode: 'decimal', placeholder: '180.00', value: item.price }));
}

/**
 * @param {HTMLFormElement} element
 * @param {Partial<SaleItem>[]} before What else they have, such as their names, stays.
 */
function itemsOf(element, before) {
  const [skus, stocks, prices] = ['sku', 'stock', 'price'].map((name) => new FormData(element).getAll(name).map((value) => String(value).trim()));
  const items = skus.map((sku, i) => ({
    ...before.find((item) => item.sku === sku), sku, stock: Number(stocks[i]), price: prices[i].replace(/^(\d+),(\d\d?)$/, '$1.$2'),
  }));
  return items.filter((item) => item.sku || item.stock || item.price);
}

/**
 * Returns the rules with what the form has changed. Those that it has not changed stay exactly as they are.
 * @param {FormRules} before
 * @param {Record<string, string>} values
 * @param {SaleItem[]} items
 */
function rulesOf(before, values, items) {
  const isStripe = values.payment === 'stripe';
  const { name, order, currency, hold, min_account_age: age, challenge, login_url: loginURL, payment } = values;
  /** @type {FormRules} */
  const rules = {
    ...before, name, order, currency, hold, challenge, payment, min_account_age: age, items,
    sign_in: values.sign_in,
    login_url: values.sign_in ? '' : loginURL,
    beacon: order === 'lottery' ? values.beacon : '',
    mail_claim: values.mail_claim,
    waiting_list: values.waiting_list === 'true',
    all_or_nothing: values.all_or_nothing === 'true',
    per_buyer: Number(values.per_buyer),
    checkout_url: payment ? '' : values.checkout_url,
    shipping_countries: isStripe ? values.shipping_countries.toUpperCase().match(/[^\s,]+/g) : null,
  };
  if (!isStripe) Object.assign(rules, { tax: false, tax_behavior: '', success_url: '' });
  // The server works these out again from the rules that they follow.
  if (!before.opens_at || values.opens_at !== localTime(before.opens_at)) {
    rules.opens_at = new Date(values.opens_at).toISOString();
    delete rules.registration_opens_at;
  }
  if (payment !== before.payment) delete rules.feed_rankings;
  // A sale that was made through the API may be paid by way of its webhooks.
  const hadNoWay = before.opens_at && !before.payment && !before.checkout_url;
  if (!payment && !rules.checkout_url && !hadNoWay) {
    throw new Error('Winners would have no way to pay. Choose Stripe or your shop, or give the address of your checkout');
  }
  return rules;
}

/** @param {FormRules} rules */
function paymentFields(rules) {
  const checkout = field('Address of your checkout', { name: 'checkout_url', type: 'url', value: rules.checkout_url, placeholder: 'https://shop.example/checkout' });
  const countries = field('Countries that you ship to', { name: 'shipping_countries', placeholder: 'US, CA', value: rules.shipping_countries?.join(', ') });
  const advice = h('p', { class: 'small', hidden: true });
  const showFor = (payment = '') => {
    const storefront = STOREFRONT_ADVICE[payment];
    const shipping = payment === 'woocommerce' ? ' Winners pay the cheapest flat rate or free shipping of their zone.' : '';
    show(advice, storefront && `Each SKU and price must be as in your shop, which must not sell the same stock to others. ${storefront}${shipping}`);
    checkout.hidden = payment !== '';
    countries.hidden = payment !== 'stripe';
  };
  const onchange = (/** @type {Event} */ event) => showFor(/** @type {HTMLSelectElement} */ (event.target).value);
  showFor(rules.payment);
  const ways = [['', 'At your own checkout'], ['stripe', 'With Stripe'], ['shopify', 'In your Shopify shop'], ['woocommerce', 'In your WooCommerce shop']];
  const way = menu('Winners pay', { name: 'payment', value: rules.payment, onchange }, ways);
  return stack(h('div', { class: 'pair' }, way, checkout, countries), advice);
}

/** @param {FormRules} rules */
function lineFields(rules) {
  const claims = [['10m', '10 minutes'], ['30m', '30 minutes'], ['2h', '2 hours'], ['1d', 'A day']];
  return h('details', {}, h('summary', {}, 'The draw and the line'), stack(
    h('div', { class: 'pair' },
      menu('The draw’s luck comes from', { name: 'beacon', value: rules.beacon },
        [['', 'A secret number on this server'], ['drand', 'A public source that nobody can steer (drand)']]),
      ruleMenu('A winner who is told by e-mail must come within', 'mail_claim', rules.mail_claim ?? '30m', claims)),
    h('div', { class: 'pair' },
      menu('If fewer units are left than someone wants', { name: 'all_or_nothing', value: String(rules.all_or_nothing) },
        [['false', 'They get those that are left'], ['true', 'They get all or nothing']]),
      menu('Once an item is sold out', { name: 'waiting_list', value: String(rules.waiting_list) },
        [['false', 'Nobody can join its line'], ['true', 'People can wait for refunds and new stock']]))));
}

/** @param {FormRules} rules */
function admissionFields(rules) {
  const login = field('Your sign-in page', { name: 'login_url', type: 'url', value: rules.login_url });
  login.hidden = Boolean(rules.sign_in);
  const onchange = (/** @type {Event} */ event) => { login.hidden = Boolean(/** @type {HTMLSelectElement} */ (event.target).value); };
  const ways = [['', 'With an invitation, or on your sign-in page'], ['email', 'Anybody, with a link that Brisk e-mails them']];
  return h('details', {}, h('summary', {}, 'Who may take part'), stack(
    note('Without e-mail or a sign-in page, only people with an invitation can. You make those once the sale is created.'),
    h('div', { class: 'pair' }, menu('Shoppers sign in', { name: 'sign_in', value: rules.sign_in, onchange }, ways), login),
    h('div', { class: 'pair' },
      ruleMenu('Accounts must be', 'min_account_age', rules.min_account_age, [['0s', 'Of any age'], ['7d', 'A week old'], ['30d', 'A month old']]),
      ruleMenu('Check for robots', 'challenge', rules.challenge, [['altcha', 'In the browser'], ['turnstile', 'With Cloudflare Turnstile'], ['none', 'No check']]))));
}

/**
 * @param {string} [id] That of a sale which exists.
 * @param {FormRules} rules
 */
export function saleForm(id, rules = USUAL_RULES) {
  /** @type {Partial<SaleItem>[]} */
  let knownItems = rules.items;

  /**
   * @param {Record<string, string>} values
   * @param {HTMLFormElement} element
   */
  async function save(values, element) {
    const path = `sales/${encodeURIComponent(id ?? values.id)}`;
    await send('PUT', id ? `${path}?replace=true` : path, rulesOf(rules, values, itemsOf(element, knownItems))).catch((error) => {
      const isTaken = error instanceof Problem && error.code === 'sale_exists';
      throw isTaken ? new Error('A sale has this short name already; choose another') : error;
    });
    location.hash = `#/${path}`;
    return id ? 'The rules are changed.' : 'The sale is created. Now invite your shoppers.';
  }

  /**
   * @param {ShopProduct} product
   * @param {Partial<SaleItem>[]} shopItems
   */
  function takeProduct(product, shopItems) {
    const control = (/** @type {string} */ name) => /** @type {HTMLInputElement} */ (items.closest('form')?.elements.namedItem(name));
    knownItems = shopItems;
    items.replaceChildren(...shopItems.map((item) => itemFields(item, false)));
    control('name').value ||= product.name;
    control('currency').value = product.currency;
    if (control('payment').value || control('checkout_url').value) return;
    control('payment').value = product.payment;
    control('payment').dispatchEvent(new Event('change'));
  }

  const items = stack(rules.items.length ? rules.items.map((item) => itemFields(item, false)) : itemFields({}, true));
  const addItem = () => items.appendChild(itemFields({}, false)).querySelector('input')?.focus();
  const holds = [2, 5, 10, 15, 30].map((minutes) => [`${minutes}m`, `${minutes} minutes`]);
  return form('rules', save,
    h('div', { class: 'pair' },
      field('Name', { name: 'name', value: rules.name }),
      !id && field('Short name, for its address', { name: 'id', required: true, placeholder: 'sneaker-001' })),
    h('div', { class: 'pair' },
      field('Opens at, in your time zone', { name: 'opens_at', type: 'datetime-local', required: true, value: localTime(rules.opens_at || Date.now() + OPENS_IN_MS) }),
      menu('Who gets to buy', { name: 'order', value: rules.order }, [['lottery', 'The winners of a fair draw'], ['fifo', 'Whoever comes first']])),
    productPicker(takeProduct),
    items,
    row(h('button', { class: 'button', type: 'button', onclick: addItem }, 'Add a size')),
    h('div', { class: 'fields' },
      field('Currency', { name: 'currency', value: rules.currency, required: true }),
      field('Units for each buyer', { name: 'per_buyer', type: 'number', min: 1, value: rules.per_buyer, required: true }),
      ruleMenu('Time to pay', 'hold', rules.hold, holds)),
    paymentFields(rules),
    admissionFields(rules),
    lineFields(rules),
    row(h('button', { class: 'button primary' }, id ? 'Save the rules' : 'Create the sale'), id && link('Cancel', `#/sales/${encodeURIComponent(id)}`, 'button')));
}

/**
 * @param {string} id
 * @returns {Promise<import('./parts.js').View>}
 */
export async function saleEditor(id) {
  const rules = /** @type {FormRules} */ (await get(`sales/${encodeURIComponent(id)}/rules`));
  const limits = note('Once someone has entered, only the name, the addresses, the way to sign in and the waiting list can change. To change the stock then, restock on the sale’s page.');
  return { content: [h('h1', {}, rules.name || id), card('Rules', limits, saleForm(id, rules))] };
}
