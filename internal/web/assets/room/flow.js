// Takes the shopper through the sale. Each tick looks at how things stand and does the next thing, so there is nothing
// to resume after a reload, a sleep or a failure.
import { checkToken, redeem } from './account.js';
import { call, Refusal } from './calls.js';
import { solve } from './challenge.js';
import { deviceID, signals } from './device.js';
import { hasChoice, hasPlace, isDrawn, isStillWaiting, itemOf, mayJoinAgain, takesEntries } from './facts.js';
import { replaceAccount, save, saved } from './saved.js';

const MINUTE = 60_000;
/** A solved challenge waits this long for the shopper's choice, whose signals say more. */
const CHOICE_TIMEOUT_MS = 20_000;
const HOLD_POLL_MS = 4000;
/** A late payment or a refund can still change a hold that has ended. */
const ENDED_POLL_MS = MINUTE;

/** @typedef {[at: number, run: () => Promise<void>]} Task */

export class Flow {
  /** The code of a refusal that trying again will not change. */ blockedBy = '';
  failures = 0;
  /** Set once the server has said that this account must wait for registration. */ isTooEarly = false;
  /** @type {number | undefined} */ reactionMs;
  /** A mail scanner may run this page, so a mailed link waits for a person's word. */ mayRedeem = false;
  /** This page's share of each span over which the crowd is spread. */ #luck = Math.random();
  /** One that came with the check of a link. @type {Challenge | undefined} */ #challenge;
  /** @type {{fields: object, at: number, isKnown: boolean} | undefined} */ #solved;
  /** When this page first saw each turn of events. @type {Map<string, number>} */ #sightings = new Map();
  #cameEarly = false;
  #isBusy = false;
  #retryAt = 0;
  /** When the shopper's place was last heard, or 0 if what is saved may be out of date. */ #askedAt = 0;
  #feed;
  #onChange;

  /**
   * @param {import('./feed.js').Feed} feed
   * @param {() => void} onChange
   */
  constructor(feed, onChange) {
    this.#feed = feed;
    this.#onChange = onChange;
  }

  /** Reports whether the saved place has come from the server since the last sleep, pause or outage. */
  isCurrent() {
    return this.#askedAt > 0;
  }

  /** How long the status cannot matter to this shopper. */
  calmMs() {
    const { status } = this.#feed;
    const { me } = saved();
    const now = this.#feed.now();
    if (!status || me?.state === 'holding') return 0;
    if (me?.hold || !takesEntries(status)) return MINUTE;
    const next = [status.registration_opens_at, status.opens_at].map(Date.parse).find((time) => time > now);
    if (next) return next - now;
    const item = me && itemOf(status, me.sku);
    const isFarBack = item && (me.position ?? 0) - item.serving > 2 * (item.available + item.held) + 5 * status.rate;
    return isFarBack ? MINUTE / 3 : 0;
  }

  /**
   * Returns this page's moment in a span that begins when it learns of something, as the whole crowd does.
   * @param {string} news
   * @param {number} spanMs
   */
  #momentAfter(news, spanMs) {
    if (!this.#sightings.has(news)) this.#sightings.set(news, this.#feed.now());
    return (this.#sightings.get(news) ?? 0) + this.#luck * spanMs;
  }

  /** Has the shopper's place asked for again. */
  refresh() {
    this.#askedAt = 0;
  }

  /** Forgets what was another account's. */
  restart() {
    this.blockedBy = '';
    this.isTooEarly = false;
    this.#challenge = undefined;
    this.#solved = undefined;
    this.#retryAt = 0;
    this.refresh();
  }

  async tick() {
    const { status } = this.#feed;
    if (!status || this.#isBusy || this.#feed.now() < this.#retryAt) return;
    this.#cameEarly ||= status.state === 'scheduled';
    const task = this.#nextTask(status);
    if (!task || task[0] > this.#feed.now()) return;
    this.#isBusy = true;
    try {
      await task[1]();
      this.failures = 0;
    } catch (error) {
      this.#fail(error, status);
    }
    this.#isBusy = false;
    this.#onChange();
  }

  /** @param {Status} status */
  #nextTask(status) {
    const urgent = this.#linkTask() ?? this.#leaveTask();
    if (urgent || this.blockedBy === 'sale_erased') return urgent;
    if (this.blockedBy) return hasPlace(saved().me) ? this.#placeTask(status) : undefined;
    return this.#passTask(status) ?? this.#entryTask(status) ?? this.#placeTask(status);
  }

  /** @returns {Task | undefined} */
  #linkTask() {
    const { code, newToken, pass } = saved();
    // No scanner has a pass.
    if (code && (this.mayRedeem || pass)) return [0, () => redeem(code)];
    if (!newToken) return undefined;
    return [0, async () => {
      const { challenge, refusal } = await checkToken(newToken);
      this.restart();
      this.#challenge = challenge;
      this.isTooEarly = refusal === 'not_open';
    }];
  }

  /** @returns {Task | undefined} */
  #leaveTask() {
    const { pass, me, leaving } = saved();
    if (!leaving || !pass) return undefined;
    return [0, async () => {
      const path = leaving === 'place' ? '/me?keep_hold=true' : '/me';
      if (hasPlace(me)) this.#note(pass, await call('DELETE', path, pass));
      save({ leaving: undefined, notice: saved().me?.state === 'holding' ? 'turn_came_first' : undefined });
    }];
  }

  /**
   * @param {Status} status
   * @returns {Task | undefined}
   */
  #passTask(status) {
    const { token, pass, passExpires = 0, passSeries, wish, me } = saved();
    const opens = Date.parse(status.opens_at);
    const now = this.#feed.now();
    if (pass && passSeries !== status.pass_series && !hasPlace(me) && status.state !== 'closed') {
      const at = this.#momentAfter(status.pass_series, Math.min(MINUTE, (opens - now) / 3));
      return [at, async () => save({ pass: undefined, me: undefined })];
    }
    const isNearOpening = now > opens - (5 + 5 * this.#luck) * MINUTE;
    const isRunningOut = !!wish && status.order === 'fifo' && passExpires < opens + MINUTE && isNearOpening;
    if (pass && !isRunningOut) return undefined;
    // The shopper is still there to sign in again, which at the opening would cost them their place.
    if (!token) return pass ? [0, async () => save({ pass: undefined })] : undefined;
    const solved = this.#solved;
    if (!solved) return this.#challengeTask(status, token);
    const mayAsk = wish || solved.isKnown || !hasChoice(status);
    return [mayAsk ? 0 : solved.at + CHOICE_TIMEOUT_MS, async () => {
      const request = { ...solved.fields, device: await deviceID(), signals: await signals(this.reactionMs) };
      const given = await call('POST', '/passes', token, request);
      this.#solved = undefined;
      if (saved().token !== token) return;
      save({ pass: given.pass, passExpires: Date.parse(given.expires_at), passSeries: status.pass_series, former: undefined });
      if (!solved.isKnown) save({ me: null });
    }];
  }

  /**
   * @param {Status} status
   * @param {string} token
   * @returns {Task}
   */
  #challengeTask(status, token) {
    const from = Date.parse(status.registration_opens_at);
    const spanMs = this.#cameEarly ? Math.min(MINUTE, (Date.parse(status.opens_at) - from) / 3) : 0;
    // An invited shopper need not wait for registration, so a page that opens early asks once.
    const asksAtOnce = this.#challenge || !this.isTooEarly && this.#feed.now() < from;
    return [asksAtOnce ? 0 : from + this.#luck * spanMs, async () => {
      if (!isSecureContext) throw new Refusal('insecure', false);
      const challenge = this.#challenge ?? /** @type {Challenge} */ (await call('GET', '/challenge', token));
      this.#challenge = undefined;
      const fields = await solve(challenge);
      if (saved().token !== token) return;
      save({ account: challenge.account, isMailed: challenge.mailed });
      this.#solved = { fields, at: this.#feed.now(), isKnown: !!challenge.has_pass };
    }];
  }

  /**
   * @param {Status} status
   * @returns {Task | undefined}
   */
  #entryTask(status) {
    const { pass, me, wish } = saved();
    if (!pass || me === undefined) return undefined;
    if (!takesEntries(status)) return wish && [0, async () => save({ wish: undefined })];
    if (!wish) {
      // Nobody is put on a waiting list unasked.
      const hasOnlyOneWay = me === null && !hasChoice(status) && status.state !== 'sold_out';
      return hasOnlyOneWay ? [0, async () => save({ wish: { sku: status.items[0].sku, quantity: 1 } })] : undefined;
    }
    const isOpen = status.order === 'lottery' || ['open', 'all_held'].includes(status.state);
    return [isOpen ? 0 : Date.parse(status.opens_at), async () => {
      const entered = await call('POST', '/entries', pass, { ...wish, device: await deviceID() });
      this.#note(pass, entered);
      // The shopper may have chosen again meanwhile.
      if (JSON.stringify(saved().wish) !== JSON.stringify(wish)) return;
      const isTaken = entered.sku === wish.sku && entered.quantity === wish.quantity;
      save({ wish: undefined, notice: isTaken ? undefined : 'change_too_late' });
    }];
  }

  /**
   * @param {Status} status
   * @returns {Task | undefined}
   */
  #placeTask(status) {
    const { pass, me } = saved();
    if (!pass) return undefined;
    const ask = async () => this.#note(pass, await call('GET', '/me', pass));
    const soon = this.#askedAt + 1000;
    if (me === undefined || !this.#askedAt) return [0, ask];
    if (me?.state === 'registered' && isDrawn(status)) {
      return [Math.max(soon, this.#momentAfter('the draw', 1000 * status.spread_sec)), ask];
    }
    if (me?.state === 'holding') return [this.#askedAt + HOLD_POLL_MS, ask];
    if (me?.hold) {
      const hasJustEnded = this.#feed.now() < this.#momentAfter(`ended ${me.hold.expires_at}`, 0) + 2 * MINUTE;
      return [this.#askedAt + (hasJustEnded ? HOLD_POLL_MS : ENDED_POLL_MS), ask];
    }
    const isWaiting = me?.position && !mayJoinAgain(me);
    if (isWaiting && (me.position ?? 0) <= (itemOf(status, me.sku)?.serving ?? 0)) return [soon, ask];
    return undefined;
  }

  /**
   * @param {string} pass
   * @param {Me | null} me
   */
  #note(pass, me) {
    this.#askedAt = this.#feed.now();
    const before = saved();
    if (before.pass !== pass) return;
    // A notice is about the state that the shopper was in.
    const hasMovedOn = !!before.me && before.me.state !== me?.state && before.me.state !== 'registered';
    save({ me, notice: hasMovedOn ? undefined : before.notice });
  }

  /** @param {number} ms */
  #retryIn(ms) {
    this.#retryAt = this.#feed.now() + ms * (1 + Math.random());
  }

  /**
   * @param {unknown} error
   * @param {Status} status
   */
  #fail(error, status) {
    const { code, mayPass, waitMs } = error instanceof Refusal ? error : new Refusal('refused', false);
    const { pass = '', me, wish, leaving, former } = saved();
    if (mayPass) {
      this.failures++;
      this.#retryIn(Math.min(500 * 2 ** this.failures, 8000));
      this.#retryAt += waitMs;
    } else if (leaving) {
      save({ leaving: undefined });
      this.refresh();
    } else if (code === 'device_used' && former) {
      replaceAccount({ ...former, notice: code });
      this.restart();
    } else if (code === 'no_entry' && me && !isStillWaiting(status, me)) {
      // The shopper has been erased, and the page must not enter them again.
      replaceAccount({});
    } else if (code === 'no_entry') {
      // A cluster has lost the entry, and its receipt makes it again.
      if (me?.state === 'registered' && !wish) save({ wish: { sku: me.sku, quantity: me.quantity, receipt: me.receipt } });
      this.#note(pass, null);
    } else if (code === 'invalid_token' || code === 'token_expired') {
      save({ token: undefined });
    } else if (['invalid_pass', 'pass_expired', 'wrong_device'].includes(code)) {
      save({ pass: undefined, me: undefined });
      this.#retryIn(500);
    } else if (code === 'harder_challenge' || code === 'challenge_failed') {
      this.#solved = undefined;
      this.#retryIn(500);
    } else if (['sold_out', 'unknown_sku', 'invalid_quantity'].includes(code)) {
      save({ wish: undefined, notice: 'choice_gone' });
      this.#retryIn(1000);
    } else if (code === 'not_open' && status.state !== 'closed') {
      this.isTooEarly = true;
      this.#retryIn(Math.min(waitMs || 1000, 5000) / 2);
    } else if (hasPlace(me) && wish) {
      save({ wish: undefined, notice: code });
    } else {
      this.blockedBy = code;
      this.#retryIn(2000);
    }
  }
}
