// How the console writes numbers, times and Brisk's own terms.
import { byId } from '../dom.js';

/** @type {{timezone: string, public_url: string}} */
export const settings = JSON.parse(byId('site').textContent ?? '');

/**
 * Returns the address of a page for shoppers, which may be on another port than the console.
 * @param {string} path
 */
export function publicURL(path) {
  const root = settings.public_url ? `${settings.public_url.replace(/\/$/, '')}/` : location.href;
  return new URL(path, root).href;
}

/** @param {number} value */
export const number = (value) => value.toLocaleString('en', { maximumFractionDigits: 2 });

/** @param {number} value */
export const money = (value) => value.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: 2 });

/**
 * @param {number} value
 * @param {string} thing
 * @param {string} things
 */
export const count = (value, thing, things = `${thing}s`) => `${number(value)} ${value === 1 ? thing : things}`;

/** @param {string} code */
export const words = (code) => code.replaceAll('_', ' ');

/** @param {string} text */
export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? '' : '.');

/** @param {string | number} time */
export function moment(time) {
  return new Date(time).toLocaleString('en', { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' });
}

/** @param {{from: string, to: string}} period Each is a day such as 2026-11-30. */
export function days({ from, to }) {
  return new Intl.DateTimeFormat('en', { dateStyle: 'medium', timeZone: 'UTC' }).formatRange(new Date(from), new Date(to));
}

/** @param {number} seconds */
export function span(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/**
 * @param {string} window Such as 7d.
 */
export function windowWords(window) {
  const unit = { m: 'minute', h: 'hour', d: 'day' }[window.slice(-1)];
  return unit ? `the last ${count(parseInt(window), unit)}` : 'all time';
}

/** @param {BoardDetails} board */
export function boardWords(board) {
  const period = board.falls_back ? 'Right now' : windowWords(board.window).replace(/^the l/, 'L').replace(/^all/, 'All');
  return `${period}${board.metric === 'units' ? '' : `, by ${board.metric}`} (${board.name})`;
}

/** Returns the choices of a menu of time zones, with the shop's and this browser's first. */
export function timeZones() {
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  return [...new Set([settings.timezone, own, 'UTC', ...Intl.supportedValuesOf('timeZone')])].map((zone) => [zone, words(zone)]);
}
