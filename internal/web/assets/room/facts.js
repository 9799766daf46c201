// Questions about the sale and the shopper that both the flow and the scenes ask.

/**
 * Reports whether a shopper is in the sale or has had their turn, and has not simply left.
 * @param {Me | null | undefined} me
 */
export function hasPlace(me) {
  return !!me && (me.state !== 'released' || !!me.hold);
}

/**
 * Reports whether a shopper's turn has passed in a way that lets them join the back of a line.
 * @param {Me | null | undefined} me
 */
export function mayJoinAgain(me) {
  return me?.state === 'expired' || me?.state === 'passed_over';
}

/**
 * @param {Status} status
 * @param {string} sku
 */
export function itemOf(status, sku) {
  return status.items.find((item) => item.sku === sku);
}

/**
 * An item's own state does not tell this during a pause.
 * @param {ItemStatus} item
 */
export function isSoldOut(item) {
  return !item.available && !item.held;
}

/** @param {Status} status */
export function takesEntries(status) {
  return status.state !== 'closed' && (status.waiting_list || !status.items.every(isSoldOut));
}

/** @param {Status} status */
export function hasChoice(status) {
  return status.items.length > 1 || status.per_buyer > 1;
}

/** @param {Status} status */
export function isDrawn(status) {
  return status.beacon ? status.beacon.state === 'drawn' : !!status.list_sha256;
}

/**
 * Reports whether a shopper's turn is still to come, with no more stock than there is.
 * @param {Status} status
 * @param {Me} me
 */
export function isStillWaiting(status, me) {
  const item = itemOf(status, me.sku);
  return hasPlace(me) && !me.hold && !mayJoinAgain(me) && !!item && !isSoldOut(item);
}
