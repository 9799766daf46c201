// Puts a product's explanation into sentences.
import { count, moment, number, windowWords } from './words.js';

/** A rank is compared with the one that it had at least this long ago, if lists that old are kept. */
const COMPARED_AFTER_MS = 3600_000;

/** @param {Explanation} product */
export const overallPlace = (product) => product.ranks.find((place) => place.category_id === 'all');

/**
 * @param {Explanation} product
 * @param {Exclude<keyof Bucket, 'start'>} name
 */
export const sumOf = (product, name) => product.buckets.reduce((total, bucket) => total + bucket[name], 0);

/** @param {Explanation} product */
function whyUnranked(product) {
  const period = windowWords(product.window);
  const tag = product.overrides?.find((override) => override.tag)?.tag;
  if (tag) return `It is in no list, because you have hidden all products with the tag “${tag}”.`;
  if (product.overrides?.some((override) => override.hidden)) return 'It is in no list, because you have hidden it.';
  if (product.kept_out_by === 'hidden') return 'It is in no list, because your shop or your file of products does not show it.';
  if (product.kept_out_by === 'out_of_stock') return 'It has no rank, because it is out of stock.';
  const [newest] = product.history;
  if (newest?.rank && newest.run_id !== product.run_id) {
    return `Its sales came after the lists that shoppers see now, which are from ${moment(product.computed_at)}. In the newest lists it is #${number(newest.rank)}; History can make those live.`;
  }
  if (product.kept_out_by === 'few_buyers') return `It has no rank, because fewer than ${product.rules.min_buyers} people have bought it in ${period}.`;
  if (product.kept_out_by === 'negative_score') return `It has no rank, because more came back than was sold in ${period}.`;
  if (!product.kept_out_by) return 'Its sales came after the lists were last updated, so it gets its rank with the next update.';
  const [narrower] = product.ranks;
  const elsewhere = narrower ? ` Over ${windowWords(narrower.window)} it is #${number(narrower.rank)} in ${narrower.category_name}.` : '';
  const cause = sumOf(product, 'sold') > 0 ? `none of its sales in ${period} counts` : `it has not sold in ${period}`;
  return `It has no rank among all products, because ${cause}.${elsewhere}`;
}

/** @param {Explanation} product */
function whatDoesNotCount(product) {
  const losses = Object.entries({
    returned: 'came back',
    cancelled: 'were cancelled, unpaid or left out',
    flagged: 'were excluded by you',
    capped: 'were over that limit',
  }).map(([name, text]) => ({ units: sumOf(product, /** @type {'returned'} */ (name)), text })).filter(({ units }) => units > 0);
  const parts = losses.map(({ units, text }) => `${number(units)} ${units === 1 ? text.replace('were', 'was') : text}`);
  return parts.length ? `Of the ${count(sumOf(product, 'sold'), 'unit')} sold, ${new Intl.ListFormat('en').format(parts)}.` : '';
}

/**
 * @param {Explanation} product
 * @param {number} rank
 */
function whyItMoved(product, rank) {
  const now = Date.parse(product.computed_at);
  const shownAt = product.history.findIndex((past) => past.run_id === product.run_id);
  const earlier = product.history.slice(shownAt + 1).filter((past) => past.state === 'published');
  const ranked = earlier.filter((past) => past.rank);
  const then = earlier.find((past) => now - Date.parse(past.computed_at) >= COMPARED_AFTER_MS) ?? ranked.at(-1) ?? earlier.at(-1);
  if (!then) return '';
  const since = moment(then.computed_at);
  if (!then.rank) return `It had no rank at ${since}.`;
  if (then.rank === rank) return `It had the same rank at ${since}.`;
  const before = then.units ?? 0;
  const units = `its units went from ${number(before)} to ${number(product.units)}`;
  if (rank < then.rank) {
    return `It has risen from #${number(then.rank)} since ${since}, because ${product.units > before ? units : 'others have lost more ground than it has'}.`;
  }
  const cause = product.units < before ? `${units}, as some of its sales no longer count` : 'others have sold more';
  return `It has fallen from #${number(then.rank)} since ${since}, because ${cause}.`;
}

/**
 * Returns where a product stands, what counts for that, and why it has moved.
 * @param {Explanation} product
 */
export function explain(product) {
  const place = overallPlace(product);
  const { metric, decay, buyer_cap: cap } = product.rules;
  const measure = { revenue: `revenue of ${number(product.score)} from `, orders: `${count(product.score, 'order')} of ` }[metric] ?? '';
  const standing = place
    ? `It is #${number(place.rank)} of ${count(place.total, 'product')}, with ${measure}${count(place.units, 'unit')} in ${windowWords(place.window)}.`
    : whyUnranked(product);
  const rules = [
    Number(cap) > 0 && `One buyer counts for at most ${count(Number(cap), 'unit')} a day.`,
    whatDoesNotCount(product),
    Number(decay) < 1 && product.window === product.rules.window && 'Recent sales weigh more than older ones.',
  ];
  return [standing, rules.filter(Boolean).join(' '), place ? whyItMoved(product, place.rank) : ''].filter(Boolean);
}
