// Who is signed in. A link never replaces an account that has a place, unless the shopper says so.
import { call, Refusal } from './calls.js';
import { solve } from './challenge.js';
import { deviceID } from './device.js';
import { hasPlace } from './facts.js';
import { claimsOf, replaceAccount, save, saved } from './saved.js';

const BROKEN_LINK = ['invalid_token', 'token_expired', 'link_used', 'link_expired'];

/**
 * Returns the code of a refusal that is final, and throws any other error again.
 * @param {unknown} error
 */
function finalCode(error) {
  if (error instanceof Refusal && !error.mayPass) return error.code;
  throw error;
}

/**
 * Asks whose a link's token is, and signs that account in. It returns what the server has answered for that account.
 * @param {string} token
 * @returns {Promise<{challenge?: Challenge, refusal?: string}>}
 */
export async function checkToken(token) {
  /** @type {Challenge | undefined} */ let challenge;
  let refusal = '';
  try {
    challenge = await call('GET', '/challenge', token);
  } catch (error) {
    refusal = finalCode(error);
  }
  const before = saved();
  if (before.newToken !== token) return {};
  save({ newToken: undefined, newEmail: undefined });
  if (BROKEN_LINK.includes(refusal)) {
    save({ notice: refusal });
    return {};
  }
  const account = challenge?.account ?? claimsOf(token).sub;
  const arrived = { token, account, email: before.newEmail, isMailed: challenge?.mailed, wasSignedIn: true };
  if (account && account === (before.me?.account ?? before.account)) {
    save({ ...arrived, offer: undefined });
    return { challenge, refusal };
  }
  if (hasPlace(before.me)) {
    save(challenge ? { offer: arrived } : { notice: 'other_link_refused' });
    return {};
  }
  replaceAccount(arrived);
  return { challenge, refusal };
}

/** Signs in the account of another person's link. The present one comes back if that cannot enter from this device. */
export function acceptOffer() {
  const { offer, ...present } = saved();
  if (offer) replaceAccount({ ...offer, former: { ...present, former: undefined, wish: undefined } });
}

/**
 * Trades the code of a mailed link for a token.
 * @param {string} code
 */
export async function redeem(code) {
  try {
    const { token, email } = await call('POST', '/sign-in/redeem', undefined, { code, device: await deviceID() });
    save({ code: undefined, newToken: token, newEmail: email });
  } catch (error) {
    const refusal = finalCode(error);
    // A shopper who opens their own link a second time is signed in already, and need not hear of it.
    const isHarmless = refusal === 'link_used' && !!saved().token;
    save({ code: undefined, sentTo: undefined, notice: isHarmless ? undefined : refusal });
  }
}

/**
 * Has a link to sign in mailed to an address.
 * @param {string} email
 */
export async function requestLink(email) {
  save({ notice: undefined });
  try {
    if (!isSecureContext) throw new Refusal('insecure', false);
    const challenge = await call('POST', '/sign-in/challenge', undefined, { email });
    await call('POST', '/sign-in', undefined, { email, ...(await solve(challenge)) });
    save({ sentTo: email });
  } catch (error) {
    const { code, mayPass } = error instanceof Refusal ? error : new Refusal('refused', false);
    const passing = code.startsWith('too_many') ? 'too_many_links' : 'link_not_sent';
    // The next attempt gets a new challenge.
    save({ notice: mayPass || code.includes('challenge') ? passing : code });
  }
}
