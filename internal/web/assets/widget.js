// <brisk-badge> and <brisk-list>, for any page of a shop. They show nothing until they have something to show.
(() => {
  const script = document.currentScript;
  if (!(script instanceof HTMLScriptElement) || customElements.get('brisk-badge')) return;
  const root = new URL('.', script.src);
  // The server takes 100 ids a request, and proxies refuse long addresses.
  const [MAX_IDS, MAX_QUERY_LENGTH, BATCH_MS] = [100, 6000, 10];
  const [TIMEOUT_MS, FIRST_RETRY_MS, LONGEST_RETRY_MS] = [8000, 2000, 60_000];

  /**
   * The server fills these in for each language. Those of the shop's own are also under ''.
   * @type {Record<string, {badge: string, bought: string, all: string}>}
   */
  const WORDS = {};

  /** @param {HTMLElement} element */
  function wordsFor(element) {
    const language = element.closest('[lang]')?.getAttribute('lang')?.toLowerCase().split('-')[0] ?? '';
    return Object.hasOwn(WORDS, language) ? WORDS[language] : WORDS[''];
  }

  /** @param {string} [url] */
  const isLink = (url = '') => /^(https?:\/\/|\/)/i.test(url);

  const styles = new CSSStyleSheet();
  styles.replaceSync(`
    [part=badge] { display: inline-block; padding: .2em .7em; border-radius: 1em; background: var(--brisk-accent, #4338ca); color: var(--brisk-on-accent, #fff);
      font-size: .8em; font-weight: 650; text-decoration: none; }
    [part=bought] { font-size: .8em; }
    [part=badge] + [part=bought] { margin-inline-start: .6em; }
    ol { margin: 0; padding: 0; list-style: none; }
    li { display: flex; gap: .8em; align-items: center; padding: .55em 0; overflow-wrap: anywhere; }
    li + li { border-top: 1px solid color-mix(in srgb, currentcolor 14%, transparent); }
    [part=rank] { flex: none; min-width: 1.9em; font-weight: 750; font-variant-numeric: tabular-nums; }
    [part=image] { flex: none; width: 3em; height: 3em; border-radius: .4em; object-fit: contain; }
    [part=name] { color: inherit; }`);

  /**
   * @param {string} tag
   * @param {string} part
   * @param {...(Node | string)} children
   */
  function make(tag, part, ...children) {
    const element = document.createElement(tag);
    element.part.add(part);
    element.append(...children);
    return element;
  }

  /**
   * @param {string} part
   * @param {string} text
   * @param {string} [href]
   */
  function maybeLink(part, text, href = '') {
    return isLink(href) ? Object.assign(make('a', part, text), { href }) : make('span', part, text);
  }

  /**
   * Returns nothing if Brisk refuses. While it is down or busy, this asks again less and less often.
   * @param {string} path
   */
  async function get(path) {
    for (let pause = FIRST_RETRY_MS; ; pause = Math.min(2 * pause, LONGEST_RETRY_MS)) {
      try {
        const response = await fetch(new URL(`v1/${path}`, root), { credentials: 'omit', signal: AbortSignal.timeout(TIMEOUT_MS) });
        if (response.ok) return await response.json();
        if (response.status < 500) return undefined;
      } catch {
        // That is tried again too.
      }
      await new Promise((goOn) => setTimeout(goOn, pause * (0.5 + Math.random())));
    }
  }

  /** The products that badges wait for, by the query of their board and region. @type {Map<string, Map<string, ((badge?: Badge) => void)[]>>} */
  const wanted = new Map();

  /** @param {string} sheet */
  function flush(sheet) {
    const waiting = wanted.get(sheet) ?? new Map();
    wanted.delete(sheet);
    // In sorted order, equal pages make equal requests, which a CDN can answer.
    const ids = [...waiting.keys()].sort();
    while (ids.length) {
      const query = new URLSearchParams(sheet);
      while (ids.length && query.getAll('id').length < MAX_IDS && String(query).length < MAX_QUERY_LENGTH) query.append('id', ids.shift());
      get(`badges?${query}`).then((reply) => {
        const badges = new Map(reply?.badges?.map((/** @type {Badge} */ badge) => [badge.productId, badge]));
        for (const id of query.getAll('id')) for (const answer of waiting.get(id)) answer(badges.get(id));
      });
    }
  }

  /**
   * @param {string} sheet
   * @param {string} id
   * @returns {Promise<Badge | undefined>}
   */
  function badgeOf(sheet, id) {
    if (!wanted.has(sheet)) setTimeout(flush, BATCH_MS, sheet);
    const waiting = wanted.get(sheet) ?? new Map();
    wanted.set(sheet, waiting);
    return new Promise((answer) => waiting.set(id, [...(waiting.get(id) ?? []), answer]));
  }

  /**
   * @param {string} tag
   * @param {string[]} attributes
   * @param {(element: HTMLElement, sheet: string) => Promise<Node | undefined>} render
   */
  function define(tag, attributes, render) {
    customElements.define(tag, class extends HTMLElement {
      static observedAttributes = [...attributes, 'board', 'region'];
      #root = Object.assign(this.attachShadow({ mode: 'open' }), { adoptedStyleSheets: [styles] });
      #version = 0;

      connectedCallback() {
        this.attributeChangedCallback();
      }

      async attributeChangedCallback() {
        const version = ++this.#version;
        await Promise.resolve();
        if (version !== this.#version || !this.isConnected) return;
        this.#root.replaceChildren();
        this.removeAttribute('filled');
        const sheet = new URLSearchParams(['board', 'region'].map((name) => [name, this.getAttribute(name) ?? '']).filter(([, value]) => value));
        const content = await render(this, String(sheet));
        if (version !== this.#version) return;
        this.#root.replaceChildren(content ?? '');
        this.toggleAttribute('filled', !!content);
      }
    });
  }

  define('brisk-badge', ['product', 'text', 'bought-text', 'link'], async (element, sheet) => {
    const id = element.getAttribute('product')?.trim();
    const badge = id && new Blob([id]).size <= 256 ? await badgeOf(sheet, id) : undefined;
    const content = new DocumentFragment();
    const best = badge?.bestRank;
    const words = wordsFor(element);
    if (id && best) {
      const category = best.categoryId === 'all' ? words.all : best.categoryName;
      const text = (element.getAttribute('text') ?? words.badge).replace(/\{(rank|category)\}/g, (_, name) => (name === 'rank' ? String(best.rank) : category));
      const list = new URL(`bestsellers?${new URLSearchParams({ category: best.categoryId, product: id })}&${sheet}`, root);
      content.append(maybeLink('badge', text, element.hasAttribute('link') ? list.href : ''));
    }
    const boughtText = element.getAttribute('bought-text') ?? words.bought;
    if (badge?.bought && boughtText) content.append(make('span', 'bought', boughtText.replaceAll('{count}', String(badge.bought))));
    return content.hasChildNodes() ? content : undefined;
  });

  /**
   * A product without one gets an empty place, so that the names stay in line.
   * @param {Listed} item
   */
  function imageOf({ image }) {
    return isLink(image) ? Object.assign(make('img', 'image'), { alt: '', loading: 'lazy', src: image }) : make('span', 'image');
  }

  define('brisk-list', ['category', 'list', 'limit', 'images'], async (element, sheet) => {
    const [category, kind, limit] = ['category', 'list', 'limit'].map((name) => element.getAttribute(name));
    const route = kind === 'movers' ? kind : kind === 'new' ? 'new-releases' : 'rankings';
    const list = /** @type {List | undefined} */ (await get(`${route}/${encodeURIComponent(category || 'all')}?limit=${Math.min(Number(limit) || 5, 100)}&${sheet}`));
    if (!list?.items?.length) return undefined;
    const showsImages = element.getAttribute('images') !== 'false' && list.items.some((item) => isLink(item.image));
    return make('ol', 'list', ...list.items.map((item) => make('li', 'item',
      make('span', 'rank', `#${item.rank}`), ...(showsImages ? [imageOf(item)] : []), maybeLink('name', item.name || item.product_id, item.url))));
  });
})();
