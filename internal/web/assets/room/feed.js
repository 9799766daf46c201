// The sale's status, by its stream or else by polling, and the server's clock.
import { site } from '../site.js';
import { call, Refusal, saleURL } from './calls.js';

const POLL_MS = 2000;
const SLOWEST_POLL_MS = 30_000;
/** After a stream breaks, the page finds out within twice this whether the server is down. */
const OUTAGE_POLL_MS = 4000;
const REOPEN_MS = 30_000;
// server_time is cut to seconds, and a CDN may have kept it for one more.
const CLOCK_SLACK_MS = 3000;

export class Feed {
  /** @type {Status | undefined} */ status;
  /** The refusal's code, while the status cannot be had. */ trouble = '';
  /** @type {EventSource | undefined} */ #stream;
  #hasStreamBroken = false;
  #offset = 0;
  #takenAt = 0;
  #heardAt = 0;
  #reopenAt = 0;
  #polledAt = 0;
  #backoffMs = 0;
  #luck = Math.random();
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** The server's time, whatever the browser's clock says. */
  now() {
    return Date.now() + this.#offset;
  }

  /**
   * Polls, and opens another stream, if the stream is silent.
   * @param {number} calmMs How long nothing can happen that matters to this shopper.
   */
  tick(calmMs) {
    const since = (/** @type {number} */ time) => Math.abs(performance.now() - time);
    if (this.#heardAt && since(this.#heardAt) < 2.5 * site.heartbeat_ms) return;
    const slowest = this.#hasStreamBroken ? OUTAGE_POLL_MS : SLOWEST_POLL_MS;
    const pause = Math.max(POLL_MS, Math.min(calmMs / 2, slowest), this.#backoffMs);
    if (!this.#polledAt || since(this.#polledAt) > pause * (1 + this.#luck)) this.poll();
    if (this.status && !this.trouble && performance.now() > this.#reopenAt) this.#open();
  }

  /** After a sleep the stream may be dead without a word, and the page's own clock may have stood still. */
  wake() {
    [this.#heardAt, this.#reopenAt] = [0, performance.now() + 2.5 * site.heartbeat_ms];
    return this.poll();
  }

  /** A page that the browser keeps for its Back button would otherwise keep one of its few connections. */
  sleep() {
    this.#stream?.close();
  }

  async poll() {
    this.#polledAt = performance.now();
    this.#luck = Math.random();
    this.#hasStreamBroken = false;
    try {
      this.#take(await call('GET', ''));
    } catch (error) {
      const { code, waitMs } = error instanceof Refusal ? error : new Refusal('offline', true);
      // Half of the usual claim time is the most that a winner may be left in the dark.
      [this.trouble, this.#backoffMs] = [code, Math.max(Math.min(this.#backoffMs * 1.5 || POLL_MS, SLOWEST_POLL_MS / 2), waitMs)];
      this.#onChange();
    }
  }

  #open() {
    const putOff = () => (this.#reopenAt = performance.now() + REOPEN_MS * (1 + Math.random()));
    putOff();
    this.#stream?.close();
    this.#stream = new EventSource(`${saleURL}/stream`);
    // The browser connects again by itself, after a wait that the server has drawn.
    this.#stream.onerror = () => {
      // Each failed attempt to connect again comes here too, and must not put the poll off.
      if (this.#heardAt) this.#polledAt = performance.now();
      this.#hasStreamBroken ||= this.#heardAt > 0;
      this.#heardAt = 0;
      putOff();
    };
    this.#stream.onmessage = (event) => {
      this.#heardAt = performance.now();
      this.#take(JSON.parse(event.data));
    };
  }

  /** @param {Status} status */
  #take(status) {
    const time = Date.parse(status.server_time);
    const sinceLast = Math.abs(Date.now() - this.#takenAt);
    // A cached or buffered copy must not undo a newer one.
    if (this.status && time < Date.parse(this.status.server_time) && sinceLast < 10_000) return;
    // Each time is a little behind the server's, so the latest is the best, until the browser's clock is changed.
    const offset = time - Date.now();
    if (!this.status || offset > this.#offset || offset < this.#offset - CLOCK_SLACK_MS) this.#offset = offset;
    [this.status, this.trouble, this.#takenAt, this.#backoffMs] = [status, '', Date.now(), 0];
    this.#onChange();
  }
}
