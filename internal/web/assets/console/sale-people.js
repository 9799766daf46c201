// A sale's invitations, mail, buyers and payments to refund.
import { fill, h } from '../dom.js';
import { ask, button, download, downloadCSV, form } from './actions.js';
import { get, send } from './calls.js';
import { card, field, note, renew, row, stack, table } from './parts.js';
import { count, number, publicURL } from './words.js';

const SHOWN_ROWS = 10;

/** @type {Record<string, string>} */
const REFUND_REASONS = { hold_expired: 'It came too late', already_paid: 'The order was paid twice' };

/**
 * @param {string} id
 * @param {SaleRules} rules
 */
export function roomURL(id, rules) {
  return rules.room_url || publicURL(`sales/${encodeURIComponent(id)}`);
}

/** @typedef {{user_id: string, account: string, token: string}} Invitation */
/** @typedef {{configured: boolean, pending: number, failed: number, delayed?: string, given_up?: string}} MailStatus */

/**
 * Takes the address out of a name such as Ann <ann@example.com>.
 * @param {string} text
 */
const namesIn = (text) => text.split(/[\n,;]/).map((name) => (name.match(/<(.+@.+)>/)?.[1] ?? name).trim()).filter(Boolean);

/**
 * @param {string} id
 * @param {string[]} addresses
 */
async function mailInvitations(id, addresses) {
  if (!addresses.length) throw new Error('Enter the e-mail addresses first');
  const effect = h('p', {}, 'Each gets a link now, and later hears of their turn and their result. A mail cannot be taken back.');
  if (!await ask(`Mail ${count(addresses.length, 'address', 'addresses')}?`, 'Yes, mail them', effect)) return '';
  const { queued } = await send('POST', `sales/${encodeURIComponent(id)}/invitations`, { user_ids: addresses, send: true });
  const passedOver = addresses.length - queued;
  return `Sending ${count(queued, 'invitation')}.${passedOver ? ` Passed over ${number(passedOver)} whose mailbox has one already.` : ''}`;
}

/** Returns a card on the mail of all sales, which is hidden on a server that has none. */
export function mail() {
  const content = stack();
  const element = card('E-mail', content);
  return {
    element,
    show(/** @type {MailStatus} */ status) {
      element.hidden = !status.configured && !status.pending;
      renew(content,
        h('p', {}, status.pending ? `Waiting to be sent, over all sales: ${count(status.pending, 'mail')}.` : 'No mail is waiting to be sent.'),
        status.delayed && h('p', { class: 'bad' }, `Mail is held up, and is tried again: ${status.delayed}.`),
        status.failed > 0 && h('p', { class: 'warn' }, `${count(status.failed, 'mail')} could not be sent in the last 30 days. The newest: ${status.given_up}.`));
    },
  };
}

/**
 * @param {string} id
 * @param {SaleRules} rules
 * @param {boolean} canMail
 */
export function invitations(id, rules, canMail) {
  const room = roomURL(id, rules);
  const made = h('div', { class: 'stack', hidden: true });
  const listed = h('textarea', { name: 'people', rows: 3 });

  /** @param {Record<string, string>} values */
  async function invite({ people, unnamed }) {
    const guest = () => `guest-${[...crypto.getRandomValues(new Uint32Array(2))].map((part) => part.toString(36)).join('')}`;
    const users = [...namesIn(people), ...Array.from({ length: Number(unnamed) }, guest)];
    if (!users.length) throw new Error('Name some people, or say how many links you need');
    const reply = await send('POST', `sales/${encodeURIComponent(id)}/invitations`, { user_ids: users });
    // The spellings of one mailbox are one account, and get one link.
    const tokens = new Map(/** @type {Invitation[]} */ (reply.invitations).map((each) => [each.account, each]));
    const links = [...tokens.values()].map((each) => [each.user_id, `${room}#token=${each.token}`]);
    const shown = links.slice(0, SHOWN_ROWS).map(([user, href]) => [user, h('input', { readonly: true, value: href, 'aria-label': `The link for ${user}` })]);
    fill(made, {},
      h('p', {}, `${count(links.length, 'link')} made. Send each to its person yourself. Brisk does not keep them, so download them now.`),
      table('Invitations', ['Person', 'Link'], shown, ''),
      row(button('Download the links', async () => downloadCSV([['person', 'link'], ...links], `${id}-invitations.csv`), { isMain: true })));
    made.hidden = false;
  }

  const isLocal = /^(localhost|127\.|\[::1)/.test(new URL(room).host);
  return card('Invite shoppers',
    note('Each link gives one person one chance. Inviting the same name again gives no second chance.'),
    isLocal && h('p', { class: 'warn small' }, 'These links will work only on this computer. For shoppers, Brisk needs a public address, set as public_url.'),
    form('inviting', invite,
      h('div', { class: 'pair' },
        h('label', {}, 'Names or e-mail addresses, one on each line', listed),
        field('Or a number of links without names', { name: 'unnamed', type: 'number', min: 0, max: 10_000 })),
      row(h('button', { class: 'button' }, 'Make the links'),
        canMail && button('Mail the invitations', () => mailInvitations(id, namesIn(listed.value))))),
    !canMail && note('Brisk can also mail the invitations, once mail.url and mail.from are set.'),
    made);
}

/**
 * Returns a card that is read again only when a number changes, since its list can be long.
 * @param {string} title
 * @param {(total: number) => Promise<import('../dom.js').Child[]>} contentFor
 */
function countedCard(title, contentFor) {
  const content = stack();
  let shownTotal = -1;
  return {
    element: card(title, content),
    async show(/** @type {number} */ total) {
      if (total === shownTotal) return;
      renew(content, await contentFor(total));
      shownTotal = total;
    },
  };
}

/** @param {string} id */
export function buyers(id) {
  const path = `sales/${encodeURIComponent(id)}/holds?state=sold`;
  return countedCard('Buyers', async () => {
    const { holds } = /** @type {{holds: Hold[]}} */ (await get(path));
    const rows = holds.slice(0, SHOWN_ROWS).map((hold) => [
      hold.user_id || 'Erased', `${hold.quantity} × ${hold.sku}`, hold.amount ? `${hold.amount} ${hold.currency}` : '–',
    ]);
    return [
      table('Buyers', ['Buyer', 'Item', '>Paid'], rows, 'Nobody has bought yet.'),
      holds.length > SHOWN_ROWS && note(`These are the first ${SHOWN_ROWS}.`),
      holds.length > 0 && row(button('Download the buyers', () => download(`${path}&format=csv`, `${id}-buyers.csv`))),
    ];
  });
}

/** @param {string} id */
export function refunds(id) {
  const path = `sales/${encodeURIComponent(id)}/refused-payments`;
  const cellsOf = (/** @type {RefusedPayment} */ payment) => [payment.payment_id, REFUND_REASONS[payment.reason] ?? payment.reason];

  async function downloadAll() {
    const rows = [['payment_id', 'reason', 'hold_id']];
    for (let after = '0'; after;) {
      const page = /** @type {{payments: RefusedPayment[], next: string | null}} */ (await get(`${path}?after=${after}`));
      rows.push(...page.payments.map((payment) => [...cellsOf(payment), payment.hold_id]));
      after = page.next ?? '';
    }
    downloadCSV(rows, `${id}-refunds.csv`);
  }

  return countedCard('Payments to refund', async (total) => {
    if (!total) return [note('There is no payment for you to give back.')];
    const { payments } = /** @type {{payments: RefusedPayment[]}} */ (await get(path));
    return [
      h('p', { class: 'warn' }, `${count(total, 'payment')} got no item. Give the money back where it was paid.`),
      table('Payments to refund', ['Payment', 'Why'], payments.slice(0, SHOWN_ROWS).map(cellsOf), ''),
      payments.length > SHOWN_ROWS && note(`These are the first ${number(SHOWN_ROWS)}.`),
      row(button('Download the payments', downloadAll)),
    ];
  });
}
