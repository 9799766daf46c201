// Puts a scene into the page. Elements stay and only their text changes, so that focus is kept.
import { byId, fill, h, show } from '../dom.js';
import { t } from '../site.js';
import { isDrawn, isSoldOut } from './facts.js';
import { nameOf, saleID } from './saved.js';
import { dateAndTime, money } from './words.js';

const quantity = /** @type {HTMLSelectElement} */ (byId('quantity'));
let [shownItems, shownChoice, shownScene] = ['', '', ''];

/** When the picker last appeared. */
export let pickerSince = 0;

/** @returns {Wish} */
export function choice() {
  return { sku: /** @type {HTMLInputElement} */ (document.querySelector('#items :checked')).value, quantity: Number(quantity.value) };
}

/**
 * @param {Status} status
 * @param {Saved} saved
 */
export function renderSale(status, saved) {
  const prices = new Set(status.items.map((item) => money(status, item.price)));
  const opening = ['scheduled', 'registering'].includes(status.state) && t('opens_at', { time: dateAndTime(status.opens_at) });
  show(byId('kind'), t(`kind_${status.order}`));
  show(byId('name'), status.name || saleID);
  show(byId('facts'), [prices.size === 1 && [...prices][0], opening].filter(Boolean).join(' · '));
  renderAccount(saved);
  renderFairness(status, saved.me);
  renderPicker(status, saved, prices.size > 1);
}

/** @param {Saved} saved */
function renderAccount(saved) {
  const name = nameOf(saved);
  const isSignedIn = !!(saved.token || saved.pass);
  byId('sign-out').hidden = !isSignedIn;
  show(byId('account'), isSignedIn && name ? t('signed_in_as', { name }) : '');
  byId('offer').hidden = !saved.offer;
  if (!saved.offer) return;
  const other = nameOf(saved.offer);
  show(byId('offer-text'), t('offer_text', { name, other }));
  show(byId('offer-decline'), t('offer_decline', { name }));
  show(byId('offer-accept'), t('offer_accept', { other }));
}

/**
 * @param {Status} status
 * @param {Me | null | undefined} me
 */
function renderFairness(status, me) {
  byId('fair').hidden = status.order !== 'lottery';
  byId('entry-line').hidden = !me;
  byId('record').hidden = !isDrawn(status);
  show(byId('fair-text'), status.beacon ? t('fair_beacon', { round: String(status.beacon.round) }) : t('fair_text'));
  show(byId('seed'), status.beacon ? status.list_sha256 : status.seed_sha256);
  show(byId('entry'), me?.entry_id);
}

/**
 * @param {Status} status
 * @param {Saved} saved
 * @param {boolean} showsPrices
 */
function renderPicker(status, { me, wish }, showsPrices) {
  const items = JSON.stringify([status.per_buyer, status.waiting_list, status.items.map((item) => [item.sku, item.name, item.price, isSoldOut(item)])]);
  const chosen = wish ?? me;
  const wanted = JSON.stringify([chosen?.sku, chosen?.quantity]);
  if (items === shownItems && wanted === shownChoice) return;
  const kept = wanted === shownChoice && hasPicked() ? choice() : chosen;
  shownItems = items;
  shownChoice = wanted;
  fill(byId('items'), {}, status.items.map((item) => {
    const disabled = isSoldOut(item) && !status.waiting_list;
    const checked = !disabled && (item.sku === kept?.sku || status.items.length === 1);
    const input = h('input', { type: 'radio', name: 'sku', value: item.sku, required: true, disabled, checked });
    const detail = isSoldOut(item) ? t('item_sold_out') : showsPrices && money(status, item.price);
    return h('label', {}, input, h('span', {}, item.name || item.sku, h('small', {}, detail)));
  }));
  fill(quantity, {}, Array.from({ length: status.per_buyer }, (_, i) => h('option', { selected: i + 1 === kept?.quantity }, i + 1)));
  byId('items-field').hidden = status.items.length === 1;
  byId('quantity-field').hidden = status.per_buyer === 1;
}

function hasPicked() {
  return !!document.querySelector('#items :checked');
}

/** Reports whether the picker shows another choice than the one that counts. */
function isChanged() {
  return hasPicked() && JSON.stringify(Object.values(choice())) !== shownChoice;
}

/** @param {import('./scene.js').Scene} scene */
export function renderScene({ name, text, note, step, tone, figure, submit, asksEmail, asksToContinue, action, exit }) {
  const title = t(`${name}_title`);
  const focused = document.activeElement;
  Object.assign(byId('card').dataset, { scene: name, tone: tone ?? '' });
  byId('steps').hidden = step === undefined;
  [...byId('steps').children].forEach((item, i) => {
    item.className = i <= (step ?? 0) ? 'reached' : '';
    item.ariaCurrent = i === step ? 'step' : null;
  });
  show(byId('title'), title);
  show(byId('text'), text);
  show(byId('note'), note);

  byId('figure').hidden = !figure;
  show(byId('number'), figure?.number);
  show(byId('caption'), figure?.caption);
  show(byId('detail'), figure?.detail);
  Object.assign(byId('progress'), { hidden: figure?.progress === undefined, value: figure?.progress ?? 0 });

  if (submit && byId('picker').hidden) pickerSince = performance.now();
  byId('picker').hidden = !submit;
  const isChange = submit === t('change_button');
  const isUnsaved = isChange && isChanged();
  show(byId('unsaved'), isUnsaved ? t('unsaved') : '');
  byId('submit').classList.toggle('primary', !isChange || isUnsaved);
  byId('email-form').hidden = !asksEmail;
  byId('email-submit').classList.toggle('primary', name === 'sign_in');
  byId('continue').hidden = !asksToContinue;
  show(byId('submit'), submit);
  show(byId('action'), action?.text);
  byId('action').setAttribute('href', action?.href ?? '');
  show(byId('leave'), exit && t(`${exit}_button`));
  byId('leave').dataset.exit = exit;

  document.title = `${title} · ${byId('name').textContent}`;
  const hasLostFocus = focused instanceof HTMLElement && focused.closest('[hidden]');
  // A shopper who has scrolled down to the check must see that their turn has come.
  const mustBeSeen = name === 'holding' && name !== shownScene && !byId('check').hidden;
  if (hasLostFocus || mustBeSeen) byId('title').focus();
  // A screen reader hears of each new scene, and not of each second.
  if (name !== shownScene) byId('announcer').textContent = [title, text, note, figure && `${figure.number} ${figure.caption}`].filter(Boolean).join('. ').replaceAll('..', '.');
  shownScene = name;
}
