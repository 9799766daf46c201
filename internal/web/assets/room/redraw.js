// Works a draw out again from its record, in slices short enough for the room to go on running.
import { SHA256, bytesOf, hmacOf } from './sha256.js';

/** The record has come whole, but is not a draw's. */
export class BadRecord extends Error {}

const sliceMs = 20;
/** A sale has no more entries than this. */
const maxEntries = 5_000_000;
const maxLineLength = 1 << 16;
/** The entries are sorted in groups by the first bits of their lots, since one large sort could not pause. */
const groupBits = 12;
const entriesStart = ',"entries":[';

/**
 * Returns a function that lets the page run, if it has been kept waiting for a slice.
 * @param {AbortSignal} signal
 */
function pauser(signal) {
  let since = performance.now();
  return async () => {
    if (performance.now() - since < sliceMs) return;
    await new Promise((goOn) => setTimeout(goOn));
    signal.throwIfAborted();
    since = performance.now();
  };
}

/**
 * Yields a reply's lines, some hundreds at a time.
 * @param {ReadableStream<Uint8Array>} body
 */
async function* linesOf(body) {
  const reader = body.getReader();
  const decoder = new TextDecoder();
  let rest = '';
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    for (let at = 0; at < next.value.length; at += maxLineLength) {
      const lines = (rest + decoder.decode(next.value.subarray(at, at + maxLineLength), { stream: true })).split('\n');
      rest = lines.pop() ?? '';
      if (rest.length > maxLineLength) throw new BadRecord();
      yield lines;
    }
  }
  // Half a line is the sign of a download that was cut short, and not of a wrong record.
  if (rest.endsWith(']}')) yield [rest];
}

/** @param {string} text */
function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new BadRecord();
  }
}

/**
 * @param {unknown} text
 * @param {number} bytes
 */
const isHex = (text, bytes) => typeof text === 'string' && text.length === 2 * bytes && /^[0-9a-f]*$/.test(text);

/** The entries of one draw, in order of arrival. */
class List {
  /** @type {string[]} */
  ids = [];
  /** The first 52 bits of each entry's lot. @type {number[]} */
  #lots = [];
  /** Each entry's item and tier, which many share. @type {{sku: string, tier: number, lineEnd: Uint8Array}[]} */
  #kinds = [];
  #knownKinds = [new Map(), new Map()];
  /** @type {number[][]} */
  #groups = Array.from({ length: 1 << groupBits }, () => []);
  #hash = new SHA256();
  #lotOf;

  /** @param {DrawSummary} summary */
  constructor(summary) {
    const key = summary.drand ? summary.drand.randomness : summary.seed;
    if (![key, summary.seed, summary.list_sha256].every((text) => isHex(text, 32))) throw new BadRecord();
    if (summary.drand && !isHex(summary.drand.signature, 48)) throw new BadRecord();
    this.summary = summary;
    this.#lotOf = hmacOf(bytesOf(key), summary.list_sha256);
  }

  /** @param {DrawEntry} entry */
  add(entry) {
    if (!isHex(entry?.entry_id, 8) || this.ids.length >= maxEntries) throw new BadRecord();
    const kind = this.#kindOf(entry);
    const lot = this.#lotOf(entry.entry_id);
    this.#groups[lot[0] >>> (32 - groupBits)].push(this.ids.length);
    this.#lots.push((lot[0] >>> 0) * 2 ** 20 + (lot[1] >>> 12));
    this.ids.push(entry.entry_id);
    this.#kinds.push(kind);
    this.#hash.addASCII(entry.entry_id).add(kind.lineEnd);
  }

  /** @param {DrawEntry} entry */
  #kindOf({ sku, tier }) {
    if (tier !== 0 && tier !== 1) throw new BadRecord();
    const known = this.#knownKinds[tier];
    if (!known.has(sku)) {
      if (typeof sku !== 'string' || /[\t\n]/.test(sku)) throw new BadRecord();
      known.set(sku, { sku, tier, lineEnd: new TextEncoder().encode(`\t${sku}\t${tier}\n`) });
    }
    return known.get(sku);
  }

  /**
   * Compares the whole lots of two entries.
   * @param {number} a
   * @param {number} b
   */
  #breakTie(a, b) {
    const first = Uint32Array.from(this.#lotOf(this.ids[a]));
    const second = Uint32Array.from(this.#lotOf(this.ids[b]));
    const at = first.findIndex((word, i) => word !== second[i]);
    return at < 0 ? a - b : first[at] - second[at];
  }

  /**
   * @param {string | undefined} ownID
   * @param {() => Promise<void>} pause
   * @returns {Promise<Redrawn>}
   */
  async draw(ownID, pause) {
    let hasRepeats = false;
    for (const group of this.#groups) {
      group.sort((a, b) => this.#lots[a] - this.#lots[b] || this.#breakTie(a, b));
      // Equal ids have equal lots, so they are neighbours now.
      hasRepeats ||= group.some((index, at) => at > 0 && this.ids[index] === this.ids[group[at - 1]]);
      await pause();
    }
    const order = new SHA256();
    /** @type {Map<string, number>} */
    const lengths = new Map();
    let own;
    for (const tier of [0, 1]) {
      for (const group of this.#groups) {
        for (const index of group.filter((index) => this.#kinds[index].tier === tier)) {
          const { sku, lineEnd } = this.#kinds[index];
          const position = (lengths.get(sku) ?? 0) + 1;
          lengths.set(sku, position);
          order.addASCII(this.ids[index]).add(lineEnd);
          if (this.ids[index] === ownID) own = { entry_id: ownID, sku, tier, position };
        }
        await pause();
      }
    }
    return {
      summary: this.summary,
      entries: this.ids.length,
      listSHA256: this.#hash.hex(),
      orderSHA256: order.hex(),
      hasRepeats,
      own: own && { ...own, of: lengths.get(own.sku) ?? 0 },
    };
  }
}

/**
 * Reads a record as the server writes it: the summary on the first line, and then an entry on each.
 * @param {ReadableStream<Uint8Array>} body
 * @param {{ownID?: string, signal: AbortSignal, onProgress: (entries: number, isWhole: boolean) => void}} options
 */
export async function redraw(body, { ownID, signal, onProgress }) {
  const pause = pauser(signal);
  let list;
  let isWhole = false;
  for await (const lines of linesOf(body)) {
    let text = lines.join('').trim();
    if (!text) continue;
    if (isWhole) throw new BadRecord();
    if (!list) {
      const end = text.indexOf(entriesStart);
      if (end < 0) throw new BadRecord();
      list = new List(parse(`${text.slice(0, end)}}`));
      text = text.slice(end + entriesStart.length);
    }
    isWhole = text.endsWith(']}');
    for (const entry of parse(`[${text.replace(/(,|\]\})$/, '')}]`)) list.add(entry);
    onProgress(list.ids.length, isWhole);
    await pause();
  }
  if (!list || !isWhole) throw new Error('the record is cut short');
  return list.draw(ownID, pause);
}
