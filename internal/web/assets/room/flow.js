// Takes the shopper through the sale. Each tick looks at how things stand and does the next thing, so there is nothing to resume after a reload, a sleep or a failure.
import { call, Refusal } from './calls.js';
import { solve } from './challenge.js';
import { deviceID, signals } from './device.js';
import { save, saved } from './saved.js';

const MINUTE = 60_000;
/** A solved challenge waits this long for the shopper's choice, whose signals say more. */
const CHOICE_TIMEOUT_MS = 20_000;
const HOLD_POLL_MS = 4000;

/** @param {Me | null | undefined} me */
export function hasPlace(me) {
  return !!me && (me.state !== 'released' || !!me.hold);
}

/**
 * @param {Status} status
 * @param {string} sku
 */
export function itemOf(status, sku) {
  return status.items.find((item) => item.sku === sku);
}

/** @typedef {[at: number, run: () => Promise<void>]} Task */

export class Flow {
  /** The code of a refusal that trying again will not change. */ blockedBy = '';
  failures = 0;
  /** @type {number | undefined} */ reactionMs;
  /** This page's share of each span over which the crowd is spread. */ #luck = Math.random();
  /** @type {{fields: object, at: number, isKnown: boolean} | undefined} */ #solved;
  /** When this page first saw each turn of events. @type {Map<string, number>} */ #sightings = new Map();
  #cameEarly = false;
  #isBusy = false;
  #retryAt = 0;
  #askedAt = 0;
  #askedIn = '';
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

  /** How long the status cannot matter to this shopper. */
  calmMs() {
    const [{ status }, { me }, now] = [this.#feed, saved(), this.#feed.now()];
    if (!status || me?.state === 'holding') return 0;
    if (me?.hold || ['closed', 'sold_out'].includes(status.state)) return MINUTE;
    const next = [status.registration_opens_at, status.opens_at].map(Date.parse).find((time) => time > now);
    if (next) return next - now;
    const item = me && itemOf(status, me.sku);
    return item && (me.position ?? 0) - item.serving > 2 * (item.available + item.held) + 5 * status.rate ? MINUTE / 3 : 0;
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
    [this.blockedBy, this.#solved, this.#retryAt] = ['', undefined, 0];
  }

  async tick() {
    const { status } = this.#feed;
    if (!status || this.#isBusy || this.#feed.now() < this.#retryAt) return;
    this.#cameEarly ||= status.state === 'scheduled';
    const isPlaced = hasPlace(saved().me);
    const entering = this.blockedBy ? undefined : this.#passTask(status) ?? this.#leaveTask() ?? this.#entryTask(status);
    const task = entering ?? (!this.blockedBy || isPlaced && this.blockedBy !== 'sale_erased' ? this.#leaveTask() ?? this.#placeTask(status) : undefined);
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

  /** @returns {Task | undefined} */
  #leaveTask() {
    const { pass, me, isLeaving } = saved();
    if (!isLeaving || !pass) return undefined;
    return [0, async () => save({ me: hasPlace(me) ? await call('DELETE', '/me', pass) : me, isLeaving: false })];
  }

  /**
   * @param {Status} status
   * @returns {Task | undefined}
   */
  #passTask(status) {
    const { token, isTokenNew, pass, passExpires = 0, passSeries, wish } = saved();
    const [from, opens, now] = [Date.parse(status.registration_opens_at), Date.parse(status.opens_at), this.#feed.now()];
    const isRunningOut = !!wish && status.order === 'fifo' && passExpires < opens + MINUTE && now > opens - (5 + 5 * this.#luck) * MINUTE;
    if (pass && passSeries !== status.pass_series && !isTokenNew && !hasPlace(saved().me) && status.state !== 'closed') {
      return [this.#momentAfter(status.pass_series, Math.min(MINUTE, (opens - now) / 3)), async () => save({ pass: undefined, me: undefined })];
    }
    if (pass && !isRunningOut && !isTokenNew) return undefined;
    // The shopper is still there to sign in again, which at the opening would cost them their place.
    if (!token) return pass ? [0, async () => save({ pass: undefined })] : undefined;
    const solved = this.#solved;
    if (!solved) {
      return [from + (this.#cameEarly ? this.#luck * Math.min(MINUTE, (opens - from) / 3) : 0), async () => {
        if (!isSecureContext) throw new Refusal('insecure', false);
        const challenge = /** @type {Challenge} */ (await call('GET', '/challenge', token));
        // The token is good, and may be another account's.
        if (isTokenNew) {
          const { me, former } = saved();
          save({ isTokenNew: false, pass: undefined, me: undefined, isLeaving: false, former: pass && hasPlace(me) ? { pass, passExpires, passSeries, me } : former });
        }
        this.#solved = { fields: await solve(challenge), at: this.#feed.now(), isKnown: challenge.has_pass };
      }];
    }
    return [wish || solved.isKnown || !hasChoice(status) ? 0 : solved.at + CHOICE_TIMEOUT_MS, async () => {
      const given = await call('POST', '/passes', token, { ...solved.fields, device: await deviceID(), signals: await signals(this.reactionMs) });
      this.#solved = undefined;
      if (saved().token === token) save({ pass: given.pass, passExpires: Date.parse(given.expires_at), passSeries: status.pass_series, former: undefined, ...(!solved.isKnown && { me: null }) });
    }];
  }

  /**
   * @param {Status} status
   * @returns {Task | undefined}
   */
  #entryTask(status) {
    const { pass, me, wish } = saved();
    if (!pass || me === undefined || ['closed', 'sold_out'].includes(status.state)) return undefined;
    if (!wish) return me === null && !hasChoice(status) ? [0, async () => save({ wish: { sku: status.items[0].sku, quantity: 1 } })] : undefined;
    const isOpen = status.order === 'lottery' || ['open', 'all_held'].includes(status.state);
    return [isOpen ? 0 : Date.parse(status.opens_at), async () => {
      const entered = await call('POST', '/entries', pass, { ...wish, device: await deviceID() });
      // The shopper may have chosen again meanwhile.
      const wishNow = saved().wish;
      this.#note(pass, entered, status);
      if (JSON.stringify(wishNow) === JSON.stringify(wish)) save({ wish: undefined });
    }];
  }

  /**
   * @param {Status} status
   * @returns {Task | undefined}
   */
  #placeTask(status) {
    const { pass, me } = saved();
    if (!pass) return undefined;
    const ask = async () => this.#note(pass, await call('GET', '/me', pass), status);
    const soon = this.#askedAt + 1000;
    if (me === undefined || !this.#askedAt) return [0, ask];
    if (me?.state === 'registered' && status.list_sha256) return [Math.max(soon, this.#momentAfter(status.list_sha256, 1000 * status.spread_sec)), ask];
    if (me?.state === 'holding') return [this.#askedIn === 'paused' && status.state !== 'paused' ? 0 : this.#askedAt + HOLD_POLL_MS, ask];
    if (me?.position && !me.hold && me.position <= (itemOf(status, me.sku)?.serving ?? 0)) return [soon, ask];
    return undefined;
  }

  /**
   * @param {string} pass
   * @param {Me | null} me
   * @param {Status} status
   */
  #note(pass, me, status) {
    [this.#askedAt, this.#askedIn] = [this.#feed.now(), status.state];
    if (saved().pass === pass) save({ me });
  }

  /**
   * @param {unknown} error
   * @param {Status} status
   */
  #fail(error, status) {
    const { code, mayPass, waitMs } = error instanceof Refusal ? error : new Refusal('refused', false);
    const retryIn = (/** @type {number} */ ms) => (this.#retryAt = this.#feed.now() + ms * (1 + Math.random()));
    if (mayPass) {
      this.#retryAt = retryIn(Math.min(500 * 2 ** ++this.failures, 8000)) + waitMs;
      return;
    }
    if (saved().isLeaving) {
      save({ isLeaving: false });
      this.refresh();
    } else if (code === 'device_used' && saved().former) {
      save({ ...saved().former, former: undefined, token: undefined, wish: undefined });
      [this.blockedBy, this.#solved] = [code, undefined];
    } else if (code === 'no_entry') {
      // A cluster has lost the entry, and its receipt makes it again.
      const { pass = '', me, wish } = saved();
      if (me?.state === 'registered' && !wish) save({ wish: { sku: me.sku, quantity: me.quantity, receipt: me.receipt } });
      this.#note(pass, null, status);
    } else if (code === 'invalid_token' || code === 'token_expired') {
      save({ token: undefined, isTokenNew: false });
    } else if (['invalid_pass', 'pass_expired', 'wrong_device'].includes(code)) {
      save({ pass: undefined, me: undefined });
      retryIn(500);
    } else if (code === 'harder_challenge' || code === 'challenge_failed') {
      this.#solved = undefined;
      retryIn(500);
    } else if (['sold_out', 'unknown_sku', 'invalid_quantity'].includes(code)) {
      save({ wish: undefined });
      retryIn(1000);
    } else if (code === 'not_open' && status.state !== 'closed') {
      retryIn(Math.min(waitMs || 1000, 5000) / 2);
    } else {
      this.blockedBy = code;
      if (hasPlace(saved().me)) save({ wish: undefined, isTokenNew: false });
      retryIn(2000);
    }
  }
}

/** @param {Status} status */
export function hasChoice(status) {
  return status.items.length > 1 || status.per_buyer > 1;
}
