import { h } from '../dom.js';
import { call } from './calls.js';
import { button, card, moment, note, number, renew, table } from './parts.js';

const SHOWN_IMPORTS = 10;

/** @param {() => Promise<void>} onUndone */
export function importList(onUndone) {
  const list = h('div', { class: 'stack' });

  /** @param {Import} sent */
  async function undo(sent) {
    if (!confirm(`Take back ${sent.files.join(', ')} for good?`)) return undefined;
    const undone = await call('POST', `imports/${sent.id}/undo`);
    await onUndone();
    const isCatalogLeft = sent.catalog && !undone.catalog_restored;
    return isCatalogLeft ? 'The import is undone. The catalog has been replaced since, and stays.' : 'The import is undone.';
  }

  /** @param {Import} sent */
  const row = (sent) => [
    sent.files.join(', ') || sent.id,
    moment(sent.sent_at),
    [sent.events ? `${number(sent.events)} rows of orders` : '', sent.catalog ? 'catalog' : ''].filter(Boolean).join(', '),
    sent.state === 'undone' ? 'Undone' : button('Undo', () => undo(sent), `undo ${sent.id}`),
  ];

  async function refresh() {
    const imports = /** @type {Import[]} */ ((await call('GET', 'imports')).imports);
    renew(list,
      table('Imports', ['File', 'Sent', 'Content', 'Take back'], imports.slice(0, SHOWN_IMPORTS).map(row), 'No file has been sent yet.'),
      imports.length > SHOWN_IMPORTS && note(`These are the last ${SHOWN_IMPORTS}; brisk imports list shows more.`));
  }

  return { element: card('Imports', list), refresh };
}
