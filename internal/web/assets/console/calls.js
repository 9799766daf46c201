// The token goes only in a header that this page sets, so no other site can make the browser act with it.
const KEY = 'brisk:admin';

export function token() {
  return sessionStorage.getItem(KEY) ?? '';
}

/** @param {string} value */
export function setToken(value) {
  sessionStorage.setItem(KEY, value.trim());
}

export class Problem extends Error {
  /**
   * @param {number} status
   * @param {{code?: string, detail?: string}} document
   */
  constructor(status, { code = '', detail = `the server answers with status ${status}` }) {
    super(detail[0].toUpperCase() + detail.slice(1));
    this.status = status;
    this.code = code;
  }
}

/**
 * @param {string} method
 * @param {string} path It is relative to the server's root.
 * @param {object} [body] A file, or what is sent as JSON.
 */
export async function request(method, path, body) {
  if (!/^[!-~]+$/.test(token())) throw new Problem(401, { detail: 'that is not a token' });
  const headers = { Authorization: `Bearer ${token()}`, 'Content-Type': body instanceof Blob ? 'application/octet-stream' : 'application/json' };
  // A CDN that ignores Authorization would answer a read with its public copy, so each read has an address of its own.
  const address = method === 'GET' ? `${path}${path.includes('?') ? '&' : '?'}_=${Math.random().toString(36).slice(2)}` : path;
  const response = await fetch(address, { method, headers, body: body instanceof Blob ? body : body && JSON.stringify(body), cache: 'no-store' }).catch(() => {
    throw new Problem(0, { detail: 'the server does not answer' });
  });
  if (!response.ok) throw new Problem(response.status, await response.json().catch(() => ({})));
  return response;
}

/**
 * @param {string} method
 * @param {string} path It is relative to /v1.
 * @param {object} [body]
 */
export async function call(method, path, body) {
  return (await request(method, `v1/${path}`, body)).json();
}
