// Who this browser is, and how its visitor behaves. docs/concepts/sales.md says how the server weighs it.
import { read, write } from './saved.js';

const KEPT_STEPS = 24;

/** @param {ArrayBuffer | Uint8Array} bytes */
export function hex(bytes) {
  return [...new Uint8Array(bytes)].map((byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** @param {unknown[]} parts */
async function hash(...parts) {
  return hex(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(JSON.stringify(parts))));
}

function fingerprint() {
  const { userAgent, languages, hardwareConcurrency, maxTouchPoints } = navigator;
  return hash(userAgent, languages, hardwareConcurrency, maxTouchPoints, screen.width, screen.height, screen.colorDepth, Intl.DateTimeFormat().resolvedOptions().timeZone);
}

/** It is kept whole, so that an update of the browser does not make another device of it. */
export async function deviceID() {
  const made = await hash(await fingerprint(), hex(crypto.getRandomValues(new Uint8Array(16))));
  const id = read('brisk:device') ?? made;
  write('brisk:device', id);
  return id;
}

let input = '';
/** @type {number[][]} */ const pointer = [];
/** @type {number[][]} */ const scroll = [];

/**
 * @param {number[][]} steps
 * @param {...number} step
 */
function note(steps, ...step) {
  if (steps.push([...step, performance.now()].map(Math.round)) > KEPT_STEPS) steps.shift();
}

addEventListener('keydown', () => (input = 'keyboard'));
addEventListener('pointerdown', (event) => (input = event.pointerType));
addEventListener('pointermove', (event) => event.pointerType === 'mouse' && note(pointer, event.clientX, event.clientY));
addEventListener('scroll', () => note(scroll, scrollY));

/** @param {number} [reactionMs] is absent where the page acts by itself. */
export async function signals(reactionMs) {
  return {
    input, automatic: reactionMs === undefined, reaction_ms: reactionMs, pointer, scroll, user_agent: navigator.userAgent, fingerprint: await fingerprint(),
    webdriver: navigator.webdriver, automation: ['callPhantom', '__nightmare', 'domAutomation', '__playwright__binding__'].filter((mark) => mark in window),
  };
}
