// The token goes only in a header that this page sets, so no other site can make the browser act with it.
const KEY = 'brisk:admin';

const USUAL_TIMEOUT_MS = 8000;
/** For work that takes as long as a shop is large. The page's own refresh notices a server that hangs meanwhile. */
export const LONG_TIMEOUT_MS = 15 * 60_000;

export function token() {
  return sessionStorage.getItem(KEY) ?? '';
}

/** @param {string} value */
export function setToken(value) {
  sessionStorage.setItem(KEY, value.trim());
}

export class Problem extends Error {
  /**
   * @param {number} status It is 0 where the server has not answered.
   * @param {{code?: string, detail?: string}} document
   */
  constructor(status, { code = '', detail = `the server answers with status ${status}` }) {
    super(detail[0].toUpperCase() + detail.slice(1));
    this.status = status;
    this.code = code;
  }

  get mayPass() {
    return this.status === 0 || this.status >= 500;
  }
}

/**
 * Leaves out the values that are empty.
 * @param {Record<string, string | number | undefined>} values
 */
export function queryOf(values) {
  const given = Object.entries(values).filter(([, value]) => value);
  return `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

/**
 * Returns the whole body of a reply. It throws only a Problem.
 * @param {string} method
 * @param {string} path It is relative to the server's root.
 * @param {{body?: object, timeoutMs?: number}} options The body is a file, or is sent as JSON.
 */
export async function request(method, path, { body, timeoutMs } = {}) {
  if (!/^[!-~]+$/.test(token())) throw new Problem(401, { detail: 'that is not a token' });
  const isRead = method === 'GET';
  const isFile = body instanceof Blob;
  // A CDN that ignores Authorization would answer a read with its public copy, so each read has an address of its own.
  const address = isRead ? `${path}${path.includes('?') ? '&' : '?'}_=${Math.random().toString(36).slice(2)}` : path;
  let response;
  let content;
  try {
    response = await fetch(address, {
      method,
      headers: { Authorization: `Bearer ${token()}`, 'Content-Type': isFile ? 'application/octet-stream' : 'application/json' },
      body: isFile ? body : body && JSON.stringify(body),
      cache: 'no-store',
      signal: AbortSignal.timeout(timeoutMs ?? (isRead ? USUAL_TIMEOUT_MS : LONG_TIMEOUT_MS)),
    });
    content = await response.blob();
  } catch {
    throw new Problem(0, { detail: isRead ? 'the server does not answer' : 'the server has not answered, so check whether that was done' });
  }
  if (response.ok) return content;
  throw new Problem(response.status, await new Response(content).json().catch(() => ({})));
}

/**
 * @param {string} path It is relative to /v1.
 * @param {number} [timeoutMs]
 */
export async function get(path, timeoutMs) {
  return JSON.parse(await (await request('GET', `v1/${path}`, { timeoutMs })).text());
}

/**
 * @param {string} method
 * @param {string} path It is relative to /v1.
 * @param {object} [body]
 */
export async function send(method, path, body) {
  return JSON.parse(await (await request(method, `v1/${path}`, { body })).text());
}

/** Returns a function that gives the first value of a metric, or 0. */
export async function metrics() {
  const text = await (await request('GET', 'metrics')).text();
  return (/** @type {string} */ name) => Number(text.match(new RegExp(`^brisk_${name}(?:\\{.*\\})? (\\S+)$`, 'm'))?.[1] ?? 0);
}
