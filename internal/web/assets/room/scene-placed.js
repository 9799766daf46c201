// The scenes of a shopper who stands in a line, or has had their turn.
import { language, t } from '../site.js';
import { isSoldOut, takesEntries } from './facts.js';
import { clock, dateAndTime, itemName, money } from './words.js';

/** @typedef {import('./scene.js').Scene} Scene */
/** @typedef {import('./scene.js').Situation} Situation */

/** The server's time is known to the second, and a hold must not seem longer than it is. */
const CLOCK_LAG_MS = 1000;

/**
 * @param {string} name
 * @returns {Scene}
 */
export function over(name, text = t(`${name}_text`)) {
  return { name, text, tone: 'over' };
}

/**
 * @param {Situation} situation
 * @param {Me} me
 * @param {MyHold} hold
 * @returns {Scene}
 */
function holding({ status, now, isCutOff, isCurrent }, me, hold) {
  const values = { item: itemName(status, me.sku), quantity: hold.quantity };
  if (hold.paying) return { name: 'paying', text: t('paying_text', values), step: 3, tone: 'busy' };
  const leftMs = Date.parse(hold.expires_at) - now - CLOCK_LAG_MS;
  // The server stops the time during a pause or an outage, so only its word can end a hold.
  const isRunning = status.state !== 'paused' && !isCutOff && isCurrent && leftMs > 0;
  const href = hold.checkout_url;
  return {
    name: 'holding',
    text: t(href ? 'holding_text' : 'holding_no_checkout', values),
    note: hold.quantity < me.quantity ? t('holding_fewer', { quantity: me.quantity }) : undefined,
    step: 3,
    tone: 'good',
    exit: 'release',
    figure: {
      number: isRunning ? clock(leftMs) : '–:––',
      caption: t('until_expiry'),
      detail: hold.amount && t('hold_price', { price: money(status, hold.amount) }),
    },
    action: href ? { text: t('checkout_button'), href } : undefined,
  };
}

/**
 * Returns why a turn has passed without a purchase.
 * @param {Status} status
 * @param {Me} me
 * @returns {Scene}
 */
function passedTurn(status, me) {
  const { hold } = me;
  const values = { item: itemName(status, me.sku), quantity: hold?.quantity ?? me.quantity };
  if (me.state === 'passed_over') return over('passed_over', t('passed_over_text', values));
  if (hold?.payment_refused) return over('too_late');
  if (!hold?.unclaimed || !hold.granted_at) return over('expired');
  const wasDrawn = status.order === 'lottery' && !me.late;
  return over(wasDrawn ? 'missed_draw' : 'missed', t('missed_text', { ...values, time: dateAndTime(hold.granted_at) }));
}

/**
 * @param {Situation} situation
 * @param {Me} me
 * @returns {Scene}
 */
export function afterTurn(situation, me) {
  const { status } = situation;
  const { hold } = me;
  const values = { item: itemName(status, me.sku), quantity: hold?.quantity ?? me.quantity };
  if (me.state === 'purchased') return { name: 'purchased', text: t('purchased_text', values), step: 4, tone: 'done' };
  if (me.state === 'holding' && hold) return holding(situation, me, hold);
  if (hold?.state === 'refunded') return over('refunded', t('refunded_text', values));
  if (me.state === 'released') return over(hold?.payment_refused ? 'too_late' : 'released');
  const scene = passedTurn(status, me);
  if (!takesEntries(status)) return { ...scene, note: t(status.state === 'closed' ? 'since_closed' : 'since_sold_out') };
  return { ...scene, note: t(scene.name === 'expired' ? 'again_offer_unpaid' : 'again_offer'), submit: t(status.items.every(isSoldOut) ? 'enter_waiting_list' : 'enter_again') };
}

/**
 * Returns how likely a turn is.
 * @param {Status} status
 * @param {Me} me
 * @param {ItemStatus} item
 * @param {number} ahead
 */
function outlook(status, me, item, ahead) {
  if (status.state === 'paused') return t('wait_paused');
  const needed = status.all_or_nothing ? me.quantity : 1;
  // Each of those ahead may want as many as a buyer can have.
  if (ahead * status.per_buyer + needed > item.available) {
    return t(ahead + needed <= item.available + item.held ? 'wait_maybe' : 'wait_unlikely');
  }
  const seconds = Math.ceil(((ahead + 1) * status.items.length) / status.rate / 5) * 5;
  const words = new Intl.RelativeTimeFormat(language);
  return t('wait_soon', { when: seconds < 90 ? words.format(seconds, 'second') : words.format(Math.ceil(seconds / 60), 'minute') });
}

/**
 * @param {Situation} situation
 * @param {Me} me
 * @param {ItemStatus} item
 * @returns {Scene}
 */
export function inLine({ status, saved }, me, item) {
  const position = me.position ?? 0;
  // The status does not say what has become of the turn, so the page is asking.
  if (position <= item.serving) return { name: 'looking', text: '', step: 2, tone: 'busy' };
  const lateNote = me.late ? t('late_entry') : undefined;
  const hasOthers = !status.items.every(isSoldOut);
  if (item.state === 'closed') return { ...over('closed', t('closed_before_turn')), note: lateNote };
  if (isSoldOut(item) && !status.waiting_list) {
    return { ...over('sold_out', t(hasOthers ? 'sold_out_others' : 'sold_out_text')), note: lateNote, exit: hasOthers ? 'switch' : undefined };
  }
  const ahead = position - item.serving - 1;
  const line = item.available ? 'waiting' : 'standby';
  return {
    name: isSoldOut(item) ? 'waitlisted' : line,
    text: isSoldOut(item) ? t('waitlisted_text') : outlook(status, me, item, ahead),
    note: [lateNote, t(saved.isMailed ? 'told_by_mail' : 'keep_open')].filter(Boolean).join(' '),
    step: 2,
    exit: 'leave',
    figure: {
      number: position.toLocaleString(language),
      caption: t('place', { item: itemName(status, item.sku) }),
      detail: t('ahead', { count: ahead }),
      progress: item.serving / position,
    },
  };
}
