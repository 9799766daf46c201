// Uses Brisk through the types that openapi-typescript has generated. See docs/guides/clients.md.
import createClient from 'openapi-fetch';
import type { components, paths } from './brisk.js';

type Schemas = components['schemas'];

const catalog = 'product_id,name,category\nmug,Mug,Kitchen\nkettle,Kettle,Kitchen\nbowl,Bowl,Kitchen\n';
const sale = { path: { id: 'typescript-drop' } };
// Without these, a body is sent as JSON.
const asFile = { bodySerializer: (file: string) => file, headers: { 'Content-Type': 'application/octet-stream' } };

function clientFor(token: string | undefined) {
  return createClient<paths>({ baseUrl: process.env.BRISK_SERVER, headers: { Authorization: `Bearer ${token}` } });
}

const admin = clientFor(process.env.BRISK_TOKEN);

/** Returns a reply that is not a refusal. */
async function granted<T>(call: Promise<{ data?: T; error?: Schemas['Problem'] }>): Promise<NonNullable<T>> {
  const { data, error } = await call;
  if (data === undefined || data === null) {
    throw new Error(`Brisk has refused: ${error?.detail}`);
  }
  return data;
}

async function sendSales() {
  const stored = await granted(admin.PUT('/v1/catalog/products', { body: catalog, ...asFile }));
  console.log(`catalog: ${stored.products} products`);

  const ts = new Date().toISOString();
  const orders = ['mug', 'mug', 'mug', 'kettle', 'kettle'].map((product_id, number): Schemas['Event'] => (
    { type: 'sale', ts, order_id: `order-${number}`, buyer_id: `buyer-${number}`, product_id, units: 1 }
  ));
  const receipt = await granted(admin.POST('/v1/events', { body: orders }));
  console.log(`orders: ${receipt.accepted} accepted`);
  const table = `order_id,product_id,units,ts\norder-5,bowl,1,${ts}\n`;
  const fileReceipt = await granted(admin.POST('/v1/events/file', { body: table, ...asFile }));
  console.log(`file: ${fileReceipt.accepted} accepted`);
  const run = await granted(admin.POST('/v1/runs'));
  console.log(`run: ${run.state}`);
}

async function readLists() {
  const params = { path: { category: 'all' }, query: { limit: 10 } };
  const list = await granted(admin.GET('/v1/rankings/{category}', { params }));
  for (const item of list.items) {
    console.log(`list: #${item.rank} ${item.name}`);
  }
  const { badges } = await granted(admin.GET('/v1/badges', { params: { query: { ids: 'mug,bowl' } } }));
  for (const { productId, bestRank } of badges) {
    console.log(`badge: ${productId}`, bestRank ? `#${bestRank.rank} in ${bestRank.categoryName}` : 'has none');
  }
}

async function downloadFiles() {
  const lines = await granted(admin.GET('/v1/export', { parseAs: 'text' }));
  const products = lines.trim().split('\n').map((line) => JSON.parse(line) as { product_id: string });
  console.log('export:', ...products.map((product) => product.product_id).sort());

  const params = { path: { category: 'all' }, query: { format: 'xlsx' } };
  const workbook = await granted(admin.GET('/v1/reports/{category}/file', { params, parseAs: 'arrayBuffer' }));
  console.log(Buffer.from(workbook).includes('xl/workbook.xml') ? 'report: a workbook' : 'report: damaged');
}

async function createSale() {
  const rules: Schemas['Rules'] = {
    items: [{ sku: 'mug', stock: 1, price: '9.90' }],
    opens_at: new Date().toISOString(),
    order: 'fifo',
    challenge: 'none',
  };
  const status = await granted(admin.PUT('/v1/sales/{id}', { params: sale, body: rules }));
  console.log(`sale: ${status.state}`);
}

/** Follows the sale's status. A browser would use EventSource. */
async function awaitLastUnit() {
  const stream = await granted(admin.GET('/v1/sales/{id}/stream', { params: sale, parseAs: 'stream' }));
  let unfinished = '';
  for await (const text of stream.pipeThrough(new TextDecoderStream())) {
    const lines = (unfinished + text).split('\n');
    unfinished = lines.pop() ?? '';
    for (const line of lines) {
      if (line.startsWith('data: ') && (JSON.parse(line.slice(6)) as Schemas['Status']).state === 'all_held') {
        return;
      }
    }
  }
}

/** Does what a shopper's browser does, and returns the id of their hold. */
async function winHold() {
  const body = { user_ids: ['ann'] };
  const invited = await granted(admin.POST('/v1/sales/{id}/invitations', { params: sale, body }));
  const guest = clientFor(invited.invitations[0].token);
  const { pass } = await granted(guest.POST('/v1/sales/{id}/passes', { params: sale, body: { device: 'laptop' } }));
  const shopper = clientFor(pass);
  await granted(shopper.POST('/v1/sales/{id}/entries', { params: sale, body: { device: 'laptop' } }));
  await awaitLastUnit();
  const { hold } = await granted(shopper.GET('/v1/sales/{id}/me', { params: sale }));
  if (!hold) {
    throw new Error('another shopper has the unit');
  }
  return hold.id;
}

async function checkOut(id: string) {
  const params = { path: { id } };
  const hold = await granted(admin.GET('/v1/holds/{id}', { params }));
  console.log(`hold: ${hold.user_id} owes ${hold.amount}`);
  for (const payment of ['first', 'second']) {
    const { data, error } = await admin.POST('/v1/holds/{id}/confirm', { params, body: { payment_id: payment } });
    console.log(`${payment} payment:`, error ? `refused with ${error.status} ${error.code}` : data.state);
  }
  const table = await granted(admin.GET('/v1/sales/{id}/holds/file', { params: sale, parseAs: 'text' }));
  console.log(`holds: ${table.trim().split('\n').length} lines of CSV`);
}

await sendSales();
await readLists();
await downloadFiles();
await createSale();
await checkOut(await winHold());
