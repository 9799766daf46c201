// The figures for whoever runs the server.
import { h } from '../dom.js';
import { metrics } from './calls.js';
import { lineChart } from './charts.js';
import { card, note, renew, stack, tiles } from './parts.js';
import { number, span } from './words.js';

const KEPT_SAMPLES = 150;
const LEAST_STEP_MS = 900;

/** Events accepted so far, by time, since the console was opened. @type {[number, number][]} */
const samples = [];

/**
 * Adds a sample, and returns the events a second between each two.
 * @param {number} accepted
 * @returns {[number, number][]}
 */
function ratesWith(accepted) {
  if (Date.now() - (samples.at(-1)?.[0] ?? 0) > LEAST_STEP_MS) samples.push([Date.now(), accepted]);
  if (samples.length > KEPT_SAMPLES) samples.shift();
  return samples.slice(1).map(([time, total], i) => {
    const [timeBefore, totalBefore] = samples[i];
    return [time, Math.max((1000 * (total - totalBefore)) / (time - timeBefore), 0)];
  });
}

/** @param {(name: string) => number} metric */
function troubleOf(metric) {
  if (metric('run_pinned')) return 'A run is pinned';
  if (metric('run_held')) return 'A board or the newest run is held';
  return metric('run_age_seconds') > metric('run_stale_after_seconds') ? 'That is stale' : '';
}

/** @returns {import('./parts.js').View} */
export function status() {
  const page = stack();

  async function refresh() {
    const metric = await metrics().catch((error) => {
      // An old "Current" would be taken for the present state.
      renew(page, note('There are no figures while the server does not answer.'));
      throw error;
    });
    const rates = ratesWith(metric('events_accepted_total'));
    const lag = metric('lag_seconds');
    const trouble = troubleOf(metric);
    renew(page,
      tiles([
        ['Events a second', rates.length ? number(Math.round(rates[rates.length - 1][1])) : '–', `${number(metric('events_accepted_total'))} since the start`],
        ['Age of the lists', span(metric('run_age_seconds')), trouble || `The last run took ${number(metric('run_duration_seconds'))} s`, trouble ? 'warn' : ''],
        ['Counting', lag < 1 ? 'Current' : `${span(lag)} behind`, `${number(metric('lines_remembered'))} lines remembered`, lag > 120 ? 'warn' : ''],
        ['Catalog', number(metric('catalog_products')), 'products'],
      ]),
      card('Events a second', lineChart('Events a second', rates.length > 1 ? rates : [])));
  }

  return { content: [h('h1', {}, 'Status'), page], refresh };
}
