// SHA-256, as FIPS 180-4 defines it. The browser's own cannot take a text in parts, costs a promise for each of half a
// million entries, and is missing on a page without HTTPS.

/** @type {number[]} */
const primes = [];
for (let n = 2; primes.length < 64; n++) {
  if (primes.every((prime) => n % prime)) primes.push(n);
}

/** @param {number} root */
const fractionBits = (root) => Math.floor((root % 1) * 2 ** 32);

const initial = Int32Array.from(primes.slice(0, 8), (prime) => fractionBits(Math.sqrt(prime)));
const constants = Int32Array.from(primes, (prime) => fractionBits(Math.cbrt(prime)));
const schedule = new Int32Array(64);

/**
 * @param {number} word
 * @param {number} bits
 */
const rotate = (word, bits) => (word >>> bits) | (word << (32 - bits));

export class SHA256 {
  #state = initial.slice();
  #block = new Int32Array(16);
  #length = 0;

  /**
   * Takes on what another hash has had so far.
   * @param {SHA256} other
   */
  copy(other) {
    this.#state.set(other.#state);
    this.#block.set(other.#block);
    this.#length = other.#length;
    return this;
  }

  /** @param {Uint8Array} bytes */
  add(bytes) {
    for (let i = 0; i < bytes.length; i++) this.#addByte(bytes[i]);
    return this;
  }

  /** @param {string} text */
  addASCII(text) {
    for (let i = 0; i < text.length; i++) this.#addByte(text.charCodeAt(i));
    return this;
  }

  /**
   * Adds what finish has returned, to a hash that has had whole blocks so far.
   * @param {Int32Array} words
   */
  addDigest(words) {
    this.#block.set(words);
    this.#length += 32;
    return this;
  }

  /** Ends the hash, and returns its eight words. They last until the next copy. */
  finish() {
    const bits = this.#length * 8;
    this.#addByte(0x80);
    if (this.#length % 64 > 56) this.#compress();
    this.#block[14] = bits / 2 ** 32;
    this.#block[15] = bits;
    this.#compress();
    return this.#state;
  }

  /** Ends the hash, and returns it in hex. */
  hex() {
    return Array.from(this.finish(), (word) => (word >>> 0).toString(16).padStart(8, '0')).join('');
  }

  /** @param {number} byte */
  #addByte(byte) {
    const at = this.#length++ % 64;
    this.#block[at >> 2] |= byte << (24 - 8 * (at & 3));
    if (at === 63) this.#compress();
  }

  #compress() {
    const w = schedule;
    const state = this.#state;
    w.set(this.#block);
    this.#block.fill(0);
    for (let i = 16; i < 64; i++) {
      const early = rotate(w[i - 15], 7) ^ rotate(w[i - 15], 18) ^ (w[i - 15] >>> 3);
      const late = rotate(w[i - 2], 17) ^ rotate(w[i - 2], 19) ^ (w[i - 2] >>> 10);
      w[i] = w[i - 16] + early + w[i - 7] + late;
    }
    let a = state[0], b = state[1], c = state[2], d = state[3], e = state[4], f = state[5], g = state[6], h = state[7];
    for (let i = 0; i < 64; i++) {
      const choice = (e & f) ^ (~e & g);
      const first = (h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + choice + constants[i] + w[i]) | 0;
      const second = ((rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c))) | 0;
      h = g; g = f; f = e; e = (d + first) | 0;
      d = c; c = b; b = a; a = (first + second) | 0;
    }
    state[0] += a; state[1] += b; state[2] += c; state[3] += d;
    state[4] += e; state[5] += f; state[6] += g; state[7] += h;
  }
}

/**
 * Returns HMAC-SHA256 for ASCII texts with a common start. Each result lasts until the next call.
 * @param {Uint8Array} key It has at most 64 bytes.
 * @param {string} start
 * @returns {(rest: string) => Int32Array}
 */
export function hmacOf(key, start) {
  /** @param {number} pad */
  const padded = (pad) => new SHA256().add(Uint8Array.from({ length: 64 }, (_, i) => (key[i] ?? 0) ^ pad));
  const innerStart = padded(0x36).addASCII(start);
  const outerStart = padded(0x5c);
  const inner = new SHA256();
  const outer = new SHA256();
  return (rest) => outer.copy(outerStart).addDigest(inner.copy(innerStart).addASCII(rest).finish()).finish();
}

/** @param {string} hex */
export function bytesOf(hex) {
  return Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16));
}
