// Finds a product in all the lists of the report.
(() => {
  const MOST_SHOWN = 20;
  const input = /** @type {HTMLInputElement} */ (document.getElementById('find'));
  const found = /** @type {HTMLElement} */ (document.getElementById('found'));

  /** @param {string} text */
  const plain = (text) => text.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();

  /** @type {{row: HTMLTableRowElement, text: string}[] | undefined} */
  let rows;

  /** @param {HTMLTableRowElement} row */
  function itemFor(row) {
    const section = /** @type {HTMLElement} */ (row.closest('section'));
    const link = document.createElement('a');
    link.href = `#${section.id}`;
    link.textContent = `${row.querySelector('b')?.textContent}: #${row.cells[0].textContent} in ${section.dataset.name}`;
    link.addEventListener('click', (event) => {
      event.preventDefault();
      location.hash = section.id;
      document.querySelector('.marked')?.classList.remove('marked');
      row.classList.add('marked');
      row.scrollIntoView({ block: 'center' });
    });
    const item = document.createElement('li');
    item.append(link);
    return item;
  }

  input.addEventListener('input', () => {
    rows ??= [.../** @type {NodeListOf<HTMLTableRowElement>} */ (document.querySelectorAll('tbody tr'))]
      .map((row) => ({ row, text: plain(row.cells[1].textContent ?? '') }));
    const words = plain(input.value).match(/\S+/g) ?? [];
    const matches = rows.filter(({ text }) => words.length > 0 && words.every((word) => text.includes(word)));
    found.replaceChildren(...matches.slice(0, MOST_SHOWN).map(({ row }) => itemFor(row)));
    const remark = document.createElement('li');
    remark.textContent = matches.length ? `and ${matches.length - MOST_SHOWN} more` : 'No list of this report has such a product.';
    if (matches.length > MOST_SHOWN || (words.length > 0 && !matches.length)) found.append(remark);
  });
  /** @type {HTMLElement} */ (input.closest('search')).hidden = false;
})();
