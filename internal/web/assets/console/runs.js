// The history of the lists. To the owner a run is an update, and a pin is going back.
import { h } from '../dom.js';
import { ask, button } from './actions.js';
import { get, LONG_TIMEOUT_MS, queryOf, send } from './calls.js';
import { addressMenu, boardChoices, card, categoryLinks, link, movement, note, pill, productLink, renew, row, stack, table } from './parts.js';
import { moment, sentence } from './words.js';

const FIRST_SHOWN = 15;

/** @param {Run} run */
const failedChecks = (run) => run.checks.filter((check) => !check.passed);

/** @param {Run} run */
const failedShift = (run) => failedChecks(run).find((check) => check.name === 'shift');

/**
 * Says how asking for new lists has ended.
 * @param {Run} run
 */
export function outcomeOf(run) {
  if (!run.live) return 'The new lists are held back; History says why.';
  return failedChecks(run).length ? 'Some of the new lists are held back; History says why.' : 'The lists are up to date.';
}

/**
 * @param {Diff} diff
 * @param {string[]} titles Those of the other run's column, and of this one's.
 */
function diffTable(diff, titles) {
  const rows = [...diff.items, ...diff.left].map((item) => [
    productLink(item, diff.board), item.old_rank ?? '–', item.rank ?? '–', movement(item.rank, item.old_rank),
  ]);
  return table('Differences', ['Product', ...titles.map((title) => `>${title}`), '>Change'], rows, 'Both lists are empty.');
}

/**
 * Asks before shoppers are shown a run, with what that does to the top list.
 * @param {Run} run
 * @param {{question: string, yes: string, effect: string}} wording
 */
async function agreesToShow(run, { question, yes, effect }) {
  if (run.live && !failedChecks(run).length) return ask(question, yes, h('p', {}, effect));
  const diff = await get(`runs/${run.run_id}/diff${queryOf({ limit: 10, board: failedShift(run)?.board })}`, LONG_TIMEOUT_MS);
  return ask(question, yes, h('p', {}, effect), diffTable(diff, ['Now', 'Afterwards']));
}

/** @param {Run} run */
async function rollBack(run) {
  const agrees = await agreesToShow(run, {
    question: `Show shoppers the lists of ${moment(run.created_at)}?`,
    yes: 'Yes, show these',
    effect: 'They stay until you resume. New orders are still counted, but change no list or badge meanwhile.',
  });
  if (!agrees) return '';
  await send('POST', `runs/${run.run_id}/publish`);
  return `Shoppers see the lists of ${moment(run.created_at)} until you resume.`;
}

async function resume() {
  // While a run is pinned, this makes one that is held. It shows what resuming will do.
  const agrees = await agreesToShow(await send('POST', 'runs'), {
    question: 'Resume the updates?',
    yes: 'Yes, resume',
    effect: 'Shoppers then see lists with all orders so far, unless those look wrong.',
  });
  return agrees ? outcomeOf(await send('POST', 'runs/resume')) : '';
}

/** @param {Run} run */
async function acceptShift(run) {
  const agrees = await agreesToShow(run, {
    question: 'Are the new lists right?',
    yes: 'Yes, show them',
    effect: 'They differ more than usual from the last ones. That is expected after a large import or a campaign.',
  });
  return agrees ? outcomeOf(await send('POST', 'runs', { force: true })) : '';
}

/** @param {Run[]} all */
function controls(all) {
  if (all.some((run) => run.live && run.pinned)) {
    return [h('span', { class: 'warn small' }, 'Updates are paused, since lists were chosen by hand.'), button('Resume', resume, { isMain: true })];
  }
  return [
    all[0] && failedShift(all[0]) && button('Accept the change', () => acceptShift(all[0]), { isMain: true }),
    button('Update now', async () => outcomeOf(await send('POST', 'runs'))),
  ];
}

/** @param {Run} run */
function stateOf(run) {
  if (run.live) return pill('shown now', 'good');
  return run.state === 'held' ? pill('held back', 'warn') : pill('shown earlier');
}

/** @param {Run} run */
function remarks(run) {
  const reasons = failedChecks(run).map((check) => h('p', { class: 'warn' }, sentence(check.detail || check.name)));
  return run.partial ? [...reasons, note('Some orders were still being counted.')] : reasons;
}

/** @returns {import('./parts.js').View} */
export function runs() {
  const actions = row();
  const list = h('div', { class: 'stack runs' });
  let shown = FIRST_SHOWN;

  async function refresh() {
    const all = /** @type {Run[]} */ ((await get('runs')).runs);
    const liveAt = all.findIndex((run) => run.live);
    const rowOf = (/** @type {Run} */ run, /** @type {number} */ i) => [
      h('time', { title: run.run_id }, moment(run.created_at)), stateOf(run), remarks(run),
      row(all.length > 1 && h('a', { class: 'button', href: `#/runs/${run.run_id}`, 'data-key': `compare ${run.run_id}` }, 'Compare'),
        !run.live && button(i > liveAt && run.state === 'published' ? 'Roll back' : 'Show these', () => rollBack(run), { key: `publish ${run.run_id}` })),
    ];
    const showAll = async () => {
      shown = Infinity;
    };
    renew(actions, controls(all));
    renew(list,
      table('Updates', ['Updated', 'State', 'Remarks', '>Actions'], all.map(rowOf).filter((_, i) => i < shown || i === liveAt), 'The lists have not been made yet.'),
      all.length > shown && row(button('Show older ones', showAll)));
  }

  const about = note('Brisk updates the lists as orders come in, and keeps earlier ones to go back to. It holds back an update that looks wrong.');
  return { content: [h('div', { class: 'row apart' }, h('h1', {}, 'History'), actions), card('Updates of the lists', about, list)], refresh };
}

/**
 * Sets any list of one run beside the same list of another.
 * @param {string} id
 * @param {Record<string, string>} query
 * @returns {Promise<import('./parts.js').View>}
 */
export async function comparison(id, query) {
  const all = /** @type {Run[]} */ ((await get('runs')).runs);
  const run = /** @type {Run} */ (await get(`runs/${encodeURIComponent(id)}`));
  const { category = 'all', board = failedShift(run)?.board, against } = query;
  const [diff, tree] = /** @type {[Diff, Categories]} */ (await Promise.all([
    get(`runs/${run.run_id}/diff${queryOf({ limit: 50, board, category, against })}`, LONG_TIMEOUT_MS),
    get(`categories${queryOf({ parent: category, board, run: run.run_id })}`, LONG_TIMEOUT_MS),
  ]));
  const choose = (/** @type {string} */ name) => (/** @type {string} */ value) => `#/runs/${run.run_id}${queryOf({ ...query, [name]: value })}`;
  const others = all.map((other) => [other.run_id, moment(other.created_at) + (other.live ? ', shown now' : '')]);
  return {
    content: [
      h('div', { class: 'row apart' }, h('h1', {}, `The lists of ${moment(run.created_at)}`), link('Back to the history', '#/runs', 'button')),
      h('div', { class: 'card' },
        stack(remarks(run), h('div', { class: 'fields' },
          addressMenu('Ranking', diff.board, boardChoices(tree), choose('board')),
          addressMenu('Compare with the lists of', diff.against, others, choose('against')))),
        categoryLinks(tree.path ?? [], tree.categories, choose('category')),
        diffTable(diff, ['Those lists', 'These lists'])),
    ],
  };
}
