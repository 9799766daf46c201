import { fill, h } from '../dom.js';
import { call } from './calls.js';
import { button, card, moment, note, number, pill, productLink, renew, table } from './parts.js';

/** @param {Run} run */
function checks(run) {
  const failed = run.checks.filter((check) => !check.passed);
  if (failed.length) return failed.map((check) => h('p', { class: 'warn' }, `${check.name}: ${check.detail}`));
  return h('span', { class: 'muted' }, `Passed ${run.checks.map((check) => check.name).join(', ')}`);
}

/** @param {DiffItem} item */
function change({ rank, old_rank: before }) {
  if (!rank || !before) return h('span', { class: rank ? 'good' : 'bad' }, rank ? 'new' : 'gone');
  return h('span', { class: rank < before ? 'good' : rank > before ? 'bad' : 'muted' }, rank === before ? '–' : `${rank < before ? '+' : '−'}${Math.abs(before - rank)}`);
}

/** @param {Run} run */
const failedShift = (run) => run.checks.find((check) => !check.passed && check.name === 'shift');

/** @param {Run} run */
function outcome(run) {
  if (!run.live) return 'The new run is held; its checks say why.';
  return run.checks.every((check) => check.passed) ? 'The new run is live.' : 'The new run is live, but a board is held; its checks say why.';
}

/** @returns {import('./parts.js').View} */
export function runs() {
  const [actions, list, diff] = [h('div', { class: 'row' }), h('div', { class: 'runs' }), h('div', { tabindex: -1, id: 'diff', hidden: true })];

  /** @param {Run} run */
  async function compare(run) {
    const shifted = failedShift(run)?.board ?? '';
    const { items, left, against, board } = await call('GET', `runs/${run.run_id}/diff?limit=20&board=${encodeURIComponent(shifted)}`);
    const rows = [...items, ...left].map((/** @type {DiffItem} */ item) => [productLink(item), item.old_rank ?? '–', item.rank ?? '–', change(item)]);
    fill(diff, {}, card(`The run of ${moment(run.created_at)}`,
      note(`The top 20 of board ${board}, beside ${run.live ? 'the run before' : 'the live run'}, ${against}. Products that have left it: ${left.length}.`),
      table('Differences', ['Product', '>That run', '>This run', '>Change'], rows, 'Both lists are empty.')));
    diff.hidden = false;
    diff.focus();
    return undefined;
  }

  /** @param {Run} run */
  async function publish(run) {
    await call('POST', `runs/${run.run_id}/publish`);
    diff.hidden = true;
    return `The run of ${moment(run.created_at)} is live, and pinned until you resume.`;
  }

  async function refresh() {
    const all = /** @type {Run[]} */ ((await call('GET', 'runs')).runs);
    const liveAt = all.findIndex((run) => run.live);
    renew(actions, all[liveAt]?.pinned
      ? [h('span', { class: 'warn small' }, 'A run is pinned, so new ones are held.'), button('Resume', async () => outcome(await call('POST', 'runs/resume')))]
      : [
        all[0] && failedShift(all[0]) && button('Accept the shift', async () => outcome(await call('POST', 'runs', { force: true }))),
        button('Run now', async () => outcome(await call('POST', 'runs'))),
      ]);
    renew(list, table('Runs', ['Made', 'State', '>Products', 'Checks', '>Actions'], all.map((run, i) => [
      h('time', { title: run.run_id }, moment(run.created_at)), [pill(run.live ? 'live' : run.state), ' ', run.pinned && pill('pinned'), run.partial && pill('partial')],
      run.boards.map((board) => number(board.products)).join(' / '), checks(run),
      h('div', { class: 'row' }, !run.live && button(i > liveAt && run.state === 'published' ? 'Roll back' : 'Publish', () => publish(run), `publish ${run.run_id}`), all.length > 1 && button('Compare', () => compare(run), `compare ${run.run_id}`)),
    ]), 'There is no run yet.'));
  }

  return { content: [h('div', { class: 'row apart' }, h('h1', {}, 'Runs'), actions), diff, card('Kept runs', list)], refresh };
}
