// Connecting a shop, and how its sync is doing.
import { h } from '../dom.js';
import { ask, button, form } from './actions.js';
import { get, send } from './calls.js';
import { card, field, menu, note, renew, row, stack } from './parts.js';
import { sortingCards } from './sorting.js';
import { count, moment, sentence } from './words.js';

/** @type {Record<string, {address: string, key: string, secret: string, steps: string}>} */
const PLATFORMS = {
  shopify: {
    address: 'my-shop.myshopify.com', key: 'Client id', secret: 'Client secret',
    steps: 'In Shopify’s Dev Dashboard, create an app with the scopes read_orders, read_products, read_customers and write_products. '
      + 'Release it, install it in your shop, and copy these from its settings.',
  },
  woocommerce: {
    address: 'https://shop.example', key: 'Consumer key', secret: 'Consumer secret',
    steps: 'In WordPress, go to WooCommerce > Settings > Advanced > REST API. Add a key with Read/Write, and copy these from there.',
  },
};

/** @param {Shop} state */
export function syncWords(state) {
  if (state.step) return `${state.step}. So far: ${count(state.products, 'product')} and ${count(state.orders, 'order')}.`;
  if (state.served < state.requested) return 'Brisk is about to read from your shop.';
  return state.last_good ? `Brisk was last in step with your shop at ${moment(state.last_good)}.` : 'Your shop has not been loaded yet.';
}

/** @param {Shop} state */
function keysForm({ platform = 'shopify', address }) {
  const fields = stack();
  const showFields = (/** @type {string} */ name) => {
    const words = PLATFORMS[name];
    fields.replaceChildren(note(words.steps), h('div', { class: 'fields' },
      field('Address of the shop', { name: 'shop', required: true, placeholder: words.address, value: address }),
      field(words.key, { name: 'key', required: true, autocomplete: 'off' }),
      field(words.secret, { name: 'secret', type: 'password', autocomplete: 'new-password' })));
  };
  const connect = async (/** @type {Record<string, string>} */ values) => {
    await send('PUT', 'shop', values);
    dispatchEvent(new Event('reopen'));
    return 'Your shop is connected, and is being loaded. You can leave this page meanwhile.';
  };
  const onchange = (/** @type {Event} */ event) => showFields(/** @type {HTMLSelectElement} */ (event.target).value);
  showFields(platform);
  return form('connection', connect,
    h('div', { class: 'fields few' }, menu('Platform', { name: 'platform', value: platform, onchange }, [['shopify', 'Shopify'], ['woocommerce', 'WooCommerce']])),
    fields,
    row(h('button', { class: 'button primary' }, 'Connect')));
}

/** @param {Shop} state */
async function disconnect(state) {
  const isPushing = state.sorts?.length || state.badges;
  const agrees = await ask(`Disconnect ${state.address}?`, 'Yes, disconnect',
    h('p', {}, 'Brisk forgets the keys, and gets no more orders from the shop. Those that it has stay.'),
    isPushing && h('p', { class: 'warn' }, 'The shop keeps Brisk’s order and badges as they are now. To have its own back, undo those first.'));
  if (!agrees) return;
  // The owner has agreed to all else that the server could object to.
  const refusal = await send('DELETE', 'shop').then(() => null, (error) => error);
  if (refusal?.code === 'sale_in_use') {
    const insists = await ask('A flash sale is still paid in this shop', 'Disconnect anyway',
      h('p', { class: 'warn' }, 'Until you connect the shop again, its winners cannot start to pay, and those who pay get neither their item nor a refund.'),
      h('p', {}, 'To be safe, close the sale first, and wait ten minutes after its last hold.'));
    if (!insists) return;
  }
  if (refusal) await send('DELETE', 'shop?force=true');
  dispatchEvent(new Event('reopen'));
}

/** @param {Shop} state */
function syncState(state) {
  const syncNow = async () => {
    await send('POST', 'shop/sync');
  };
  return [
    h('p', { role: 'status' }, syncWords(state)),
    state.error && h('p', { class: 'bad' }, `The last try has failed, and the lists keep what they have. ${sentence(state.error)}`),
    ...(state.warnings ?? []).map((warning) => h('p', { class: 'warn small' }, sentence(warning))),
    note(state.webhooks ? 'The shop tells Brisk of each order at once.' : 'Brisk asks the shop for new orders every few minutes.'),
    row(button('Sync now', syncNow), button('Disconnect', () => disconnect(state))),
  ];
}

/** @returns {Promise<import('./parts.js').View>} */
export async function shop() {
  const heading = h('h1', {}, 'Shop');
  const first = /** @type {Shop} */ (await get('shop'));
  if (!first.connected) {
    const promise = note('Brisk reads your products and orders. It changes nothing in your shop until you ask it to sort a collection.');
    return { content: [heading, card('Connect your shop', promise, keysForm(first))] };
  }
  const sync = stack();
  // Collections and lists are known only once the shop has been loaded.
  const sorting = first.last_good ? await sortingCards(first) : undefined;

  async function refresh() {
    const state = /** @type {Shop} */ (await get('shop'));
    if (!state.connected || (state.last_good && !sorting)) dispatchEvent(new Event('reopen'));
    renew(sync, syncState(state));
    sorting?.show(state);
  }

  const newKeys = h('details', {}, h('summary', {}, 'Replace the keys'), keysForm(first));
  return { content: [heading, card(first.address ?? '', sync, newKeys), ...sorting?.cards ?? []], refresh };
}
