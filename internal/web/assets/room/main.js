import { byId, show } from '../dom.js';
import { t } from '../site.js';
import { acceptOffer, requestLink } from './account.js';
import { isDrawn, mayJoinAgain } from './facts.js';
import { Feed } from './feed.js';
import { Flow } from './flow.js';
import { choice, pickerSince, renderSale, renderScene } from './render.js';
import { replaceAccount, saleID, save, saved, takeLink } from './saved.js';
import { bannerOf, sceneOf } from './scene.js';

const feed = new Feed(update);
const flow = new Flow(feed, update);
let isSendingLink = false;
/** Set while the server stops the time of holds, or may have. */
let isTimeStopped = false;
let isCheckShown = false;

function update() {
  const { status, trouble } = feed;
  if (trouble === 'unknown_sale') {
    show(byId('name'), status?.name || saleID);
    show(byId('banner'));
    renderScene({ name: 'unknown', text: t('unknown_text'), tone: 'over' });
    return;
  }
  const isCutOff = !!trouble || flow.failures > 1;
  if (!status) {
    show(byId('banner'), isCutOff ? t('busy') : '');
    return;
  }
  const wasTimeStopped = isTimeStopped;
  isTimeStopped = isCutOff || status.state === 'paused';
  if (wasTimeStopped && !isTimeStopped && saved().me?.hold) flow.refresh();
  const situation = {
    status,
    saved: saved(),
    now: feed.now(),
    blockedBy: flow.blockedBy,
    isTooEarly: flow.isTooEarly,
    isCutOff,
    isCurrent: flow.isCurrent(),
    isWorking: isSendingLink || flow.mayRedeem && !!saved().code,
  };
  renderSale(status, situation.saved);
  renderScene(sceneOf(situation));
  show(byId('banner'), bannerOf(situation));
  noteDraw(status);
  flow.tick();
}

/**
 * Keeps what the sale has announced of its draw, and opens the check if it is asked for.
 * @param {Status} status
 */
function noteDraw(status) {
  const { seenListSHA256, seenRound, me, pass, token } = saved();
  // Until somebody has entered, the operator may still move the opening.
  if (me && status.beacon && !seenRound) save({ seenRound: status.beacon.announced_round });
  if (me && status.list_sha256 && !seenListSHA256) save({ seenListSHA256: status.list_sha256 });
  const awaitsPlace = pass ? me === undefined || me?.state === 'registered' : !!token && me === undefined && !flow.blockedBy;
  if (location.hash === '#check' && !isCheckShown && isDrawn(status) && !awaitsPlace) openCheck(status);
}

/**
 * The check runs in this page, which goes on watching for the shopper's turn.
 * @param {Status} status
 */
async function openCheck(status) {
  const { me, seenListSHA256, seenRound } = saved();
  isCheckShown = true;
  byId('check').hidden = false;
  try {
    const { showCheck } = await import('./check.js');
    await showCheck(byId('check'), { status, me, seenListSHA256, seenRound });
  } catch {
    show(byId('check'), t('refused'));
  }
}

async function wake() {
  if (document.hidden) return;
  await feed.wake();
  flow.refresh();
}

/**
 * Draws the page again after something that the shopper does.
 * @param {string} id
 * @param {string} type
 * @param {() => unknown} handle
 */
function on(id, type, handle) {
  byId(id).addEventListener(type, async (event) => {
    if (type === 'submit') event.preventDefault();
    const handled = handle();
    update();
    await handled;
    update();
  });
}

on('picker', 'submit', () => {
  flow.reactionMs = performance.now() - pickerSince;
  save({ wish: { ...choice(), again: mayJoinAgain(saved().me) || undefined }, notice: undefined });
});
on('picker', 'change', () => save({ notice: undefined }));
on('leave', 'click', () => {
  // The shopper's turn may come while the question is open, and their answer is not about that.
  const { exit } = byId('leave').dataset;
  if (confirm(t(`${exit}_question`))) save({ wish: undefined, leaving: exit === 'release' ? 'hold' : 'place' });
});
on('email-form', 'submit', async () => {
  isSendingLink = true;
  await requestLink(/** @type {HTMLInputElement} */ (byId('email')).value.trim());
  isSendingLink = false;
});
on('continue', 'click', () => (flow.mayRedeem = true));
on('offer-decline', 'click', () => save({ offer: undefined }));
on('offer-accept', 'click', () => {
  acceptOffer();
  flow.restart();
});
on('sign-out', 'click', () => {
  replaceAccount({});
  flow.restart();
});
addEventListener('hashchange', () => takeLink() && flow.restart());
addEventListener('storage', update);
addEventListener('online', wake);
addEventListener('pagehide', () => feed.sleep());
addEventListener('pageshow', (event) => event.persisted && wake());
document.addEventListener('visibilitychange', wake);

save({ notice: undefined });
takeLink();
// In a hidden tab a chain of timers runs only once a minute, which would cost a turn. A message in between breaks the chain.
const beat = new MessageChannel();
beat.port1.onmessage = () => {
  setTimeout(() => beat.port2.postMessage(0), 200);
  feed.tick(flow.calmMs());
  update();
};
beat.port2.postMessage(0);
