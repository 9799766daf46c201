// What the browser keeps, so that a reload or a second tab goes on where the shopper was.
import { site } from '../site.js';

export const saleID = site.sale || decodeURIComponent(location.pathname.split('/').pop() ?? '');

/** Where storage is switched off, values last as long as the page. @type {Map<string, string>} */
const fallback = new Map();

/** @param {string} key */
export function read(key) {
  try {
    return fallback.get(key) ?? localStorage.getItem(key);
  } catch {
    return null;
  }
}

/**
 * @param {string} key
 * @param {string} value
 */
export function write(key, value) {
  try {
    localStorage.setItem(key, value);
  } catch {
    fallback.set(key, value);
  }
}

const key = `brisk:sale:${saleID}`;

/** @returns {Saved} */
export function saved() {
  try {
    return JSON.parse(read(key) ?? '{}') ?? {};
  } catch {
    return {};
  }
}

/** @param {Saved} changes */
export function save(changes) {
  write(key, JSON.stringify({ ...saved(), ...changes }));
}

/** Takes a link's token or code out of the address, where it could be shared by mistake. */
export function takeLink() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const token = fields.get('token');
  const code = fields.get('sign_in');
  if (token === null && code === null) return false;
  history.replaceState(null, '', location.pathname + location.search);
  save({ newToken: token || undefined, code: code || undefined, notice: token || code ? undefined : 'invalid_token' });
  return true;
}

/**
 * Returns the claims of a shop's token, unchecked. Brisk's own tokens have none.
 * @param {string} [token]
 * @returns {{exp?: number, sub?: string, name?: unknown, email?: unknown}}
 */
export function claimsOf(token = '') {
  try {
    const bytes = atob(token.split('.')[1].replaceAll('-', '+').replaceAll('_', '/'));
    return JSON.parse(new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)))) ?? {};
  } catch {
    return {};
  }
}

/**
 * Returns what to call an account.
 * @param {Saved} of
 */
export function nameOf({ token, email, account, me }) {
  const claims = claimsOf(token);
  return [email, claims.email, claims.name, account, me?.account, claims.sub].find((text) => typeof text === 'string' && text)?.toString() ?? '';
}

/**
 * Replaces all that is kept of one account with another's. The server keeps the first one's place.
 * @param {Saved} account
 */
export function replaceAccount(account) {
  const { seenListSHA256, seenRound } = saved();
  write(key, JSON.stringify({ ...account, seenListSHA256, seenRound }));
}
