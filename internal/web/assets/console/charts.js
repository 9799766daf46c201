import { fill, h } from '../dom.js';
import { note } from './parts.js';
import { moment, number } from './words.js';

/**
 * @param {string} tag
 * @param {import('../dom.js').Attributes} attributes
 * @param {...(import('../dom.js').Child | import('../dom.js').Child[])} children
 */
const svg = (tag, attributes, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, ...children);

/**
 * The shapes are in hundredths and stretch, while the labels are text beside them and keep their size.
 * @param {string} summary
 * @param {string[]} topAndBottom
 * @param {number[]} times
 * @param {Element[]} shapes
 */
function frame(summary, topAndBottom, times, shapes) {
  const labels = (/** @type {string} */ side, /** @type {string[]} */ texts) => h('div', { class: side }, texts.map((text) => h('span', {}, text)));
  return h('div', { class: 'chart', role: 'img', 'aria-label': summary },
    labels('y', topAndBottom), svg('svg', { viewBox: '0 0 100 100', preserveAspectRatio: 'none' }, shapes), labels('x', [...new Set([times[0], times[times.length - 1]])].map(moment)));
}

/**
 * @param {string} name
 * @param {[time: number, value: number | null][]} points Oldest first. The line breaks at null.
 * @param {boolean} isRank Then 1 is at the top.
 */
export function lineChart(name, points, isRank = false) {
  const values = points.flatMap(([, value]) => value ?? []);
  if (!values.length) return note(isRank ? 'It has had no rank lately.' : 'Measuring…');
  const [times, most] = [points.map(([time]) => time), Math.ceil(Math.max(...values, 1) * 1.1)];
  const [top, bottom] = isRank ? [1, most] : [most, 0];
  // On the events' clock, several runs can have one time.
  const isByTime = times.every((time, i) => !i || time > times[i - 1]);
  const path = points.map(([time, value], i) => {
    const x = isByTime ? (100 * (time - times[0])) / (times[times.length - 1] - times[0] || 1) : (100 * i) / (times.length - 1);
    return value === null ? '' : `${typeof points[i - 1]?.[1] === 'number' ? 'L' : 'M'}${x} ${(100 * (value - top)) / (bottom - top)}h${times.length > 1 ? 0 : 100}`;
  });
  const label = (/** @type {number} */ value) => (isRank ? '#' : '') + number(value);
  return frame(`${name}: from ${label(values[0])} to ${label(values[values.length - 1])}`, [top, bottom].map(label), times, [svg('path', { class: 'line', d: path.join('') })]);
}

/** @param {Bucket[]} buckets */
export function bucketChart(buckets) {
  if (!buckets.length) return note('It has no sales in that time.');
  const sorted = buckets.map((bucket) => ({ ...bucket, time: Date.parse(bucket.start) })).sort((a, b) => a.time - b.time);
  const times = sorted.map(({ time }) => time);
  const step = times.slice(1).reduce((least, time, i) => Math.min(least, time - times[i]), Infinity);
  const width = times.length > 1 ? (100 * step) / (times[times.length - 1] - times[0] + step) : 12;
  const most = Math.ceil(sorted.reduce((greatest, { sold }) => Math.max(greatest, sold), 1));
  const bars = sorted.flatMap(({ time, sold, counted }) => [sold, counted].map((units, i) => {
    const height = (100 * Math.max(units, 0)) / most;
    return svg('rect', { class: i ? 'kept' : 'lost', x: ((time - times[0]) / step + 0.12) * width, width: 0.76 * width, y: 100 - height, height },
      svg('title', {}, `${moment(time)}: ${number(sold)} sold, ${number(counted)} counted`));
  }));
  return frame(`Units over time, at most ${number(most)} at once`, [number(most), '0'], times, bars);
}
