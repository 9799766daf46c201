// Checks the draw in the shopper's browser, inside the room's page, which goes on running.
import { fill, h, show } from '../dom.js';
import { apiURL, t } from '../site.js';
import { findingsOf } from './findings.js';
import { BadRecord, redraw } from './redraw.js';

/** A download that brings nothing for so long has failed. */
const stallMs = 30_000;

/** Stops the check that is under way. */
let running = new AbortController();

/** @param {Status} status */
const isDrawn = (status) => Boolean(status.list_sha256) && (!status.beacon || status.beacon.state === 'drawn');

/** @param {Status} status */
const saleURLOf = (status) => apiURL(`sales/${encodeURIComponent(status.id)}`);

/**
 * Returns the findings, or the key of the string that says why there are none.
 * @param {CheckContext} context
 * @param {AbortController} stop
 * @param {(entries: number) => void} onProgress
 * @returns {Promise<Finding[] | string>}
 */
async function examine(context, stop, onProgress) {
  const { signal } = stop;
  /** @type {RequestInit} */
  const request = { signal, credentials: 'omit', priority: 'low' };
  let stall = setTimeout(() => stop.abort(), stallMs);
  /** @type {(entries: number, isWhole: boolean) => void} */
  const noteProgress = (entries, isWhole) => {
    clearTimeout(stall);
    if (!isWhole) stall = setTimeout(() => stop.abort(), stallMs);
    onProgress(entries);
  };
  try {
    const url = saleURLOf(context.status);
    const status = isDrawn(context.status) ? context.status : await (await fetch(url, request)).json();
    if (!status.id) return 'check_failed';
    if (!isDrawn(status)) return 'check_not_drawn';
    const response = await fetch(`${url}/draw`, request);
    if (!response.ok || !response.body) {
      return (await response.json()).code === 'sale_erased' ? 'check_erased' : 'check_failed';
    }
    const redrawn = await redraw(response.body, { ownID: context.me?.entry_id, signal, onProgress: noteProgress });
    return findingsOf(redrawn, { ...context, status });
  } catch (error) {
    return error instanceof BadRecord ? [{ kind: 'bad', text: t('check_unreadable') }] : 'check_failed';
  } finally {
    clearTimeout(stall);
    stop.abort();
  }
}

/** @param {Finding} finding */
function itemOf({ kind, text, code, link }) {
  return h('li', { 'data-kind': kind },
    h('span', { class: 'check-mark', role: 'img', 'aria-label': t(`check_mark_${kind}`) }),
    h('div', {},
      h('p', {}, text),
      code && h('code', {}, code),
      link && h('a', { href: link, target: '_blank', rel: 'noreferrer' }, t('check_compare_link'))));
}

/**
 * Shows the check in a container, and resolves once it has ended. A further call starts it again.
 * @param {HTMLElement} container
 * @param {CheckContext} context
 */
export async function showCheck(container, context) {
  running.abort();
  const stop = new AbortController();
  running = stop;
  const title = h('h2', { id: 'check-title', tabindex: -1 }, t('check_title'));
  const verdict = h('p', { class: 'check-verdict', role: 'status' }, t('check_working'));
  const progress = h('p', { class: 'muted', hidden: true });
  fill(container, { 'aria-labelledby': 'check-title', 'data-verdict': 'working' }, title, verdict, progress);
  container.hidden = false;
  title.focus();

  const findings = await examine(context, stop, (entries) => show(progress, t('check_progress', { entries })));
  if (running !== stop) return;
  progress.remove();
  if (typeof findings === 'string') {
    container.dataset.verdict = 'none';
    show(verdict, t(findings));
    container.append(h('button', { class: 'button', onclick: () => showCheck(container, context) }, t('check_again')));
    return;
  }
  const worst = ['bad', 'warn'].find((kind) => findings.some((finding) => finding.kind === kind)) ?? 'good';
  const recordURL = `${saleURLOf(context.status)}/draw`;
  container.dataset.verdict = worst;
  show(verdict, t(`check_verdict_${worst}`));
  const remains = context.status.beacon ? 'check_remains_beacon' : 'check_remains_seed';
  container.append(
    h('ul', {}, findings.map(itemOf)),
    h('p', { class: 'muted' }, t(worst === 'bad' ? 'check_advice' : remains)),
    h('p', {}, h('a', { href: recordURL, target: '_blank', rel: 'noreferrer' }, t('check_record_link'))));
}
