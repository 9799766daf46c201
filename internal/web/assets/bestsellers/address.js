// The address says which list is shown, so every view can be linked to.

/** @param {string} name */
export const asked = (name) => new URLSearchParams(location.search).get(name) ?? '';

/**
 * Leaves out the values that are empty.
 * @param {Record<string, string | number | undefined>} values
 */
export function queryOf(values) {
  const given = Object.entries(values).filter(([, value]) => value);
  return `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

/**
 * Returns the address of this list's first page, with some changes.
 * @param {Record<string, string | number>} changes
 */
export function address(changes) {
  const values = { list: asked('list'), category: asked('category'), board: asked('board'), region: asked('region'), ...changes };
  return queryOf({ ...values, list: values.list === 'best' ? '' : values.list, category: values.category === 'all' ? '' : values.category });
}
