import { h } from '../dom.js';
import { language, site, t } from '../site.js';

/** @param {string} [url] */
function webURL(url = '') {
  if (/^https?:\/\//i.test(url)) return url;
  return site.shop && url.startsWith('/') ? site.shop.replace(/\/$/, '') + url : '';
}

/**
 * Returns the product's image, or else a tile with its initials.
 * @param {Listed} item
 */
function picture(item) {
  const initials = (item.name || item.product_id).match(/(?<![\p{L}\p{N}])[\p{L}\p{N}]/gu) ?? [];
  const tile = h('span', { class: 'picture', 'aria-hidden': 'true' }, initials.slice(0, 2).join('').toUpperCase());
  const hue = [...item.product_id].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0) * 47) % 360, 0);
  tile.style.setProperty('--hue', String(hue));
  if (!site.images || !webURL(item.image)) return tile;
  const image = h('img', { class: 'picture', src: webURL(item.image), alt: '', loading: 'lazy', onerror: () => image.replaceWith(tile) });
  return image;
}

/** @param {Listed} item */
function movement({ change, old_rank: before, new_rank: now }) {
  if (now) {
    const text = before ? t('was', { now, before }) : t('was_unranked', { now });
    return h('span', { class: !before || before > now ? 'move up' : 'move' }, text);
  }
  if (typeof change !== 'number') return null;
  const way = ['down', 'steady', 'up'][Math.sign(change) + 1];
  return h('span', { class: `move ${way}` }, t(way, { count: Math.abs(change) }));
}

/**
 * @param {Listed} item
 * @param {boolean} isMarked
 */
export function productCard(item, isMarked) {
  const name = item.name || item.product_id;
  const href = webURL(item.url);
  return h('li', { class: 'card', id: isMarked && 'marked', tabindex: isMarked && -1 },
    h('span', { class: item.rank <= 3 ? 'rank top' : 'rank', dir: 'ltr' }, `#${item.rank.toLocaleString(language)}`),
    picture(item),
    h('div', { class: 'words' }, h(href ? 'a' : 'span', { class: 'name', href: href || false, title: name }, h('bdi', {}, name)), movement(item)));
}
