// Compares a draw that the browser has worked out with what the shopper was shown, and puts that in words.
import { t } from '../site.js';
import { SHA256, bytesOf } from './sha256.js';
import { itemName } from './words.js';

/** The browser knows drand's public chain by itself, so that a server cannot pass an old round off as a new one. */
const quicknet = {
  hash: '52db9ba70e0cc0f6eaf7803dd07447a1f5477735fd3f661792ba94600c84e971',
  genesisSec: 1692803367,
  periodSec: 3,
  relay: 'https://api.drand.sh',
};

/**
 * @param {Finding['kind']} kind
 * @param {string} key
 * @param {Record<string, string | number>} [values]
 * @returns {Finding}
 */
const finding = (kind, key, values) => ({ kind, text: t(key, values) });

/** @param {string} hex */
const hashOf = (hex) => new SHA256().add(bytesOf(hex)).hex();

/**
 * @param {Redrawn} redrawn
 * @param {CheckContext} context
 */
function ofList({ summary, listSHA256, entries, hasRepeats }, { status, seenListSHA256 }) {
  if (listSHA256 !== summary.list_sha256 || listSHA256 !== status.list_sha256) return finding('bad', 'check_list_bad');
  if (seenListSHA256 && listSHA256 !== seenListSHA256) return finding('bad', 'check_list_changed');
  if (hasRepeats) return finding('bad', 'check_list_repeats');
  return { ...finding('good', seenListSHA256 ? 'check_list_seen' : 'check_list_good', { entries }), code: listSHA256 };
}

/**
 * @param {Redrawn} redrawn
 * @param {CheckContext} context
 */
function ofSeed({ summary, orderSHA256 }, { status, seenRound }) {
  if (status.beacon || seenRound || summary.beacon) return [finding('bad', 'check_round_bad')];
  if (hashOf(summary.seed) !== status.seed_sha256) return [finding('bad', 'check_seed_bad')];
  if (orderSHA256 !== summary.order_sha256) return [finding('bad', 'check_order_bad')];
  return [finding('good', 'check_seed_good')];
}

/**
 * @param {DrawRound} drand
 * @param {CheckContext} context
 */
function isNamedRound(drand, { status, seenRound }) {
  const dueMs = Date.parse(drand.due_at);
  const quicknetDueMs = 1000 * (quicknet.genesisSec + (drand.round - 1) * quicknet.periodSec);
  return drand.chain_hash === status.beacon?.chain_hash
    && drand.round === status.beacon.round
    && drand.announced_round === status.beacon.announced_round
    && drand.announced_round === (seenRound ?? drand.announced_round)
    && drand.round >= drand.announced_round
    && (drand.chain_hash !== quicknet.hash || dueMs === quicknetDueMs)
    && dueMs > Date.parse(status.opens_at)
    && dueMs > Date.parse(drand.published_at);
}

/**
 * @param {Redrawn} redrawn
 * @param {DrawRound} drand
 * @param {CheckContext} context
 */
function ofBeacon({ summary, orderSHA256 }, drand, context) {
  if (!isNamedRound(drand, context)) return [finding('bad', 'check_round_bad')];
  if (hashOf(drand.signature) !== drand.randomness) return [finding('bad', 'check_randomness_bad')];
  if (orderSHA256 !== summary.order_sha256) return [finding('bad', 'check_order_bad')];
  // A round is a name, so it has no separators.
  const rounds = { round: String(drand.round), announced: String(drand.announced_round) };
  const link = `${quicknet.relay}/${quicknet.hash}/public/${drand.round}`;
  return [
    drand.round === drand.announced_round
      ? finding('good', 'check_round_good', rounds)
      : finding('warn', 'check_round_later', rounds),
    drand.chain_hash === quicknet.hash
      ? { ...finding('note', 'check_compare', rounds), code: drand.randomness, link }
      : { ...finding('warn', 'check_other_chain'), code: drand.chain_hash },
  ];
}

/**
 * @param {Redrawn} redrawn
 * @param {CheckContext} context
 */
function ofEntry({ own }, { status, me }) {
  if (!me) return [finding('note', 'check_no_entry')];
  if (!own && me.late) return [finding('note', 'check_entry_late')];
  if (!own && me.state === 'released' && !me.position) return [finding('note', 'check_entry_left')];
  if (!own) return [{ ...finding('bad', 'check_entry_missing'), code: me.entry_id }];
  if (own.sku !== me.sku) return [{ ...finding('bad', 'check_entry_other_item'), code: me.entry_id }];
  const item = itemName(status, own.sku);
  const place = { position: own.position, of: own.of, item, told: me.position ?? 0 };
  /** @type {Finding[]} */
  const found = [{ ...finding('good', 'check_entry_good'), code: me.entry_id }];
  if (own.tier > 0) found.push(finding('note', 'check_entry_behind'));
  if (!me.position) return [...found, finding('good', 'check_place', place)];
  const isAsTold = me.position === own.position;
  return [...found, isAsTold ? finding('good', 'check_place_good', place) : finding('bad', 'check_place_bad', place)];
}

/**
 * @param {Redrawn} redrawn
 * @param {CheckContext} context
 * @returns {Finding[]}
 */
export function findingsOf(redrawn, context) {
  const list = ofList(redrawn, context);
  // What follows from a wrong list or order says nothing about the shopper's place.
  if (list.kind === 'bad') return [list];
  const { drand } = redrawn.summary;
  const order = drand ? ofBeacon(redrawn, drand, context) : ofSeed(redrawn, context);
  if (order[0].kind === 'bad') return [list, ...order];
  return [list, ...ofEntry(redrawn, context), ...order];
}
