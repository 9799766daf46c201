// Who did what.
import { h } from '../dom.js';
import { changesOf, datedMoment, sentenceOf } from './activity-words.js';
import { get, queryOf } from './calls.js';
import { link, note, renew, row, stack, table } from './parts.js';
import { count, words } from './words.js';

/** @param {Action} done */
function outcomeOf({ outcome, code = '' }) {
  const text = {
    started: 'Not finished: it is under way, or the server stopped meanwhile.',
    refused: `Refused (${words(code)}), so this was not done:`,
    failed: `Failed (${words(code)}), so this may not have been done:`,
  }[outcome];
  return text && h('p', { class: 'warn small' }, text);
}

/**
 * Returns the actions with one for each file, which the command line sends in many requests.
 * @param {Action[]} actions
 */
function withFilesJoined(actions) {
  /** @type {Action[]} */
  const joined = [];
  const partOf = (/** @type {Action | undefined} */ done) => done?.action === 'sendEvents' && done.outcome === 'done' && done.subject
    && JSON.stringify([done.subject, done.actor, done.details.file]);
  for (const done of actions) {
    const later = joined[joined.length - 1];
    if (partOf(done) && partOf(done) === partOf(later)) later.details.events += done.details.events;
    else joined.push(done);
  }
  return joined;
}

/** @param {Action} done */
function rowOf(done) {
  return [
    h('time', { datetime: done.at }, datedMoment(done.at)),
    [link(done.actor, `#/activity${queryOf({ actor: done.actor })}`), done.address && note(done.address)],
    [outcomeOf(done), h('p', {}, sentenceOf(done)), ...changesOf(done).map((line) => note(line))],
  ];
}

/**
 * @param {Record<string, string>} query
 * @returns {import('./parts.js').View}
 */
export function activity({ actor, after }) {
  const list = stack();

  async function refresh() {
    const page = /** @type {Actions} */ (await get(`actions${queryOf({ actor, after })}`));
    renew(list,
      page.unsaved > 0 && h('p', { class: 'warn' }, `The server has yet to store ${count(page.unsaved, 'action')}, so this list is not complete. Its disk may be full.`),
      table('Actions', ['When', 'Who', 'What'], withFilesJoined(page.actions).map(rowOf), 'Nothing has been done yet.'),
      (after || page.next) && h('nav', { class: 'row', 'aria-label': 'Pages' },
        after && link('Newest', `#/activity${queryOf({ actor })}`, 'button'),
        page.next && link('Older', `#/activity${queryOf({ actor, after: page.next })}`, 'button')),
      note('You appear here as ', h('b', {}, page.you), '. Whoever runs your server can give each person a token with their own name. Actions are kept for 400 days.'));
  }

  const filter = actor && row(h('p', {}, 'Only what ', h('b', {}, actor), ' did.'), link('Show everybody', '#/activity'));
  return { content: [h('h1', {}, 'Who did what'), filter, h('div', { class: 'card activity' }, list)], refresh };
}
