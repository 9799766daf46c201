// What to tell the shopper, from what has happened to them. This file picks the scene, and has those before a place.
import { t } from '../site.js';
import { hasChoice, hasPlace, isDrawn, isSoldOut, itemOf, mayJoinAgain, takesEntries } from './facts.js';
import { claimsOf, saleID } from './saved.js';
import { afterTurn, inLine, over } from './scene-placed.js';
import { choiceName, clock, dateAndTime, explain } from './words.js';

/**
 * @typedef {object} Scene
 * @property {string} name It also names the title's string.
 * @property {string} text
 * @property {string} [note] A second paragraph.
 * @property {number} [step]
 * @property {'busy' | 'good' | 'done' | 'over'} [tone]
 * @property {{number: string, caption: string, detail?: string, progress?: number}} [figure]
 * @property {string} [submit] The words of the picker's button, if there is a picker.
 * @property {boolean} [asksEmail]
 * @property {boolean} [asksToContinue]
 * @property {{text: string, href: string}} [action]
 * @property {'leave' | 'release' | 'switch'} [exit]
 */

/**
 * @typedef {object} Situation
 * @property {Status} status
 * @property {Saved} saved
 * @property {number} now
 * @property {string} blockedBy
 * @property {boolean} isTooEarly
 * @property {boolean} isCutOff The server does not answer.
 * @property {boolean} isCurrent The saved place has just come from the server.
 * @property {boolean} isWorking A link is being sent or redeemed.
 */

/** @typedef {'lottery' | 'fifo' | 'open'} Phase What an entry would do now: go into the draw, wait, or join a line. */

/** @type {Scene} */
const LOOKING = { name: 'looking', text: '', tone: 'busy' };

/**
 * Returns the ways to sign in that a sale has.
 * @param {Status} status
 * @returns {Pick<Scene, 'action' | 'asksEmail'>}
 */
function waysIn(status) {
  if (!status.login_url) return { asksEmail: status.sign_in === 'email' };
  const login = new URL(status.login_url);
  login.searchParams.set('sale', saleID);
  login.searchParams.set('return_to', location.origin + location.pathname + location.search);
  return { action: { text: t('sign_in_button'), href: login.href } };
}

/**
 * The page does not know this person, so it says nothing of how they have fared.
 * @param {Situation} situation
 * @param {Phase} phase
 * @returns {Scene}
 */
function signedOut({ status, saved, isWorking }, phase) {
  const ways = waysIn(status);
  const byInvitation = !ways.action && !ways.asksEmail;
  if (isWorking) return { name: 'sending', text: t('entering_text'), step: 0, tone: 'busy' };
  if (saved.sentTo && ways.asksEmail) return { name: 'sent', text: t('sent_text', { address: saved.sentTo }), step: 0, ...ways };
  if (!takesEntries(status)) {
    return { ...over(status.state === 'closed' ? 'closed' : 'sold_out', t(byInvitation ? 'result_by_link' : 'result_by_sign_in')), ...ways };
  }
  if (byInvitation) return { name: 'invitation', text: t('invitation_text'), step: 0 };
  const note = ways.asksEmail ? t('sign_in_email') : undefined;
  if (saved.wasSignedIn) return { name: 'sign_in', text: t('sign_in_again'), note, step: 0, ...ways };
  return { name: 'sign_in', text: t(`sign_in_${status.items.every(isSoldOut) ? 'waiting_list' : phase}`), note, step: 0, ...ways };
}

/**
 * For a shopper who has entered, while there are no positions yet.
 * @param {Situation} situation
 * @param {Me} me
 * @param {Phase} phase
 * @returns {Scene}
 */
function registered({ status, saved }, me, phase) {
  const item = choiceName(status, me);
  if (phase !== 'open') {
    const submit = hasChoice(status) ? t('change_button') : undefined;
    const text = t(saved.isMailed ? 'registered_mailed' : 'registered_text', { item });
    return { name: 'registered', text, step: 2, submit, exit: 'leave' };
  }
  const note = me.late ? t('late_entry') : undefined;
  if (isDrawn(status)) return { name: 'drawn', text: t('drawing_text'), note, step: 2, tone: 'busy' };
  const text = t(status.beacon?.state === 'late' ? 'beacon_late' : status.beacon ? 'beacon_awaited' : 'drawing_text');
  return { name: 'drawing', text, note, step: 2, tone: 'busy' };
}

/**
 * For a shopper whom the page will enter once it may. Until then they are not in the sale.
 * @param {Situation} situation
 * @returns {Scene}
 */
function ready({ status, saved }) {
  const { pass, passExpires = 0, token, wish } = saved;
  const submit = hasChoice(status) ? t('change_button') : undefined;
  const opens = Date.parse(status.opens_at);
  // The page needs the token for a pass, and for a fresh one if that would not last until the opening.
  const renewsAt = passExpires < opens + 60_000 ? opens - 10 * 60_000 : 0;
  const neededAt = pass ? renewsAt : Date.parse(status.registration_opens_at);
  const tokenExpiry = 1000 * (claimsOf(token).exp || Infinity);
  if (neededAt && tokenExpiry < neededAt + 60_000 * (pass ? 5 : 1)) {
    return { name: 'early', text: t('early_text', { time: dateAndTime(neededAt) }), step: 0, submit };
  }
  const item = choiceName(status, wish ?? { sku: status.items[0].sku, quantity: 1 });
  return { name: 'ready', text: t('ready_text', { item }), step: 1, submit };
}

/**
 * For a shopper who is signed in, and has no entry that counts.
 * @param {Situation} situation
 * @param {Phase} phase
 * @returns {Scene}
 */
function notEntered(situation, phase) {
  const { status, saved: { me, wish, pass }, isTooEarly } = situation;
  const note = phase === 'open' && status.order === 'lottery' && !me ? t('not_in_draw') : undefined;
  const mustWait = pass ? phase === 'fifo' : isTooEarly && status.state === 'scheduled';
  if (!wish && status.items.every(isSoldOut)) {
    return { name: 'sold_out', text: t('waiting_list_offer'), note, step: 1, submit: t('enter_waiting_list') };
  }
  const submit = t(`enter_${mustWait ? 'fifo' : phase}`);
  if (!wish && me) return { name: 'left', text: t('left_text'), step: 1, submit };
  if (!wish && hasChoice(status)) {
    return { name: 'choose', text: t(mustWait && phase === 'lottery' ? 'choose_early' : `choose_${phase}`), note, step: 1, submit };
  }
  return mustWait ? ready(situation) : { name: 'entering', text: t('entering_text'), step: 1, tone: 'busy' };
}

/**
 * @param {Situation} situation
 * @param {Phase} phase
 * @returns {Scene}
 */
function beforePlace(situation, phase) {
  const { status, saved: { me, wish, pass, token, email }, blockedBy } = situation;
  if (!pass && !token) return signedOut(situation, phase);
  if (status.state === 'closed' && me?.state === 'registered') return over('closed');
  if (me?.state === 'registered') {
    return wish ? { name: 'saving', text: '', step: 2, tone: 'busy' } : registered(situation, me, phase);
  }
  if (blockedBy === 'account_too_new' && email) return over('blocked', t('no_old_account', { address: email }));
  if (blockedBy) return over('blocked', explain(blockedBy));
  // The account may have a place or a purchase that this browser has yet to hear of.
  if (me === undefined && (pass || !takesEntries(status))) return LOOKING;
  if (!takesEntries(status)) return over(status.state === 'closed' ? 'closed' : 'sold_out', t(me ? 'closed_text' : 'not_entered'));
  return notEntered(situation, phase);
}

/**
 * @param {Situation} situation
 * @returns {Scene}
 */
export function sceneOf(situation) {
  const { status, saved, now, blockedBy, isWorking } = situation;
  const { me, wish } = saved;
  const item = me && itemOf(status, me.sku);
  if (blockedBy === 'sale_erased' && me?.state !== 'purchased') return over('closed');
  if (blockedBy === 'not_open' && !hasPlace(me)) return over('closed', t('not_entered'));
  if (saved.code && !saved.pass) return isWorking ? LOOKING : { name: 'link', text: t('link_text'), step: 0, asksToContinue: true };
  if (saved.newToken && !hasPlace(me)) return LOOKING;
  if (wish?.again && me) return { name: 'entering', text: '', step: 1, tone: 'busy' };
  if (me && (me.hold || mayJoinAgain(me))) return afterTurn(situation, me);
  if (item && me.position && hasPlace(me)) return inLine(situation, me, item);

  const opens = Date.parse(status.opens_at);
  const isOpen = now >= opens || ['open', 'all_held', 'sold_out'].includes(status.state);
  const phase = isOpen ? 'open' : /** @type {Phase} */ (status.order);
  const scene = beforePlace(situation, phase);
  if (isOpen || scene.tone === 'over') return scene;
  if (status.state === 'scheduled' && !saved.pass) {
    return { ...scene, figure: { number: clock(Date.parse(status.registration_opens_at) - now), caption: t('until_entry') } };
  }
  return { ...scene, figure: { number: clock(opens - now), caption: t(phase === 'fifo' ? 'until_opening' : 'until_draw') } };
}

/**
 * Returns what stands above the scene: an outage, a pause, or what did not go as the shopper asked.
 * @param {Situation} situation
 */
export function bannerOf({ status, saved, isCutOff, blockedBy }) {
  const { me, notice } = saved;
  const isHolding = me?.state === 'holding';
  const isWaiting = hasPlace(me) && !me?.hold && !mayJoinAgain(me);
  const isDone = hasPlace(me) && !isHolding && !isWaiting;
  if (isCutOff && !isDone) return t(isHolding ? 'cut_off_holding' : isWaiting ? 'cut_off_waiting' : 'busy');
  if (notice) return explain(notice);
  if (status.state !== 'paused' || isDone) return blockedBy && isWaiting ? explain(blockedBy) : '';
  if (isHolding || isWaiting) return t(isHolding ? 'paused_holding' : 'paused');
  // Somebody whom the page does not know may well have a place.
  return t(me === undefined || !takesEntries(status) ? 'paused_unknown' : 'paused_outside');
}
