// The server's documents, as far as the pages read them. Only the type checker uses this file.

interface Site { api: string; sale: string; heartbeat_ms: number; images: boolean; shop: string; strings: Record<string, string> }

interface ItemStatus { sku: string; name?: string; price?: string; state: string; serving: number; available: number; held: number }
interface Status {
  id: string; name: string; state: string; server_time: string; registration_opens_at: string; opens_at: string; order: string; per_buyer: number; rate: number;
  currency: string; login_url?: string; seed_sha256: string; list_sha256?: string; spread_sec: number; pass_series: string; items: ItemStatus[];
}
interface Me {
  entry_id: string; receipt: string; state: string; sku: string; quantity: number; position: number | null;
  hold?: { quantity: number; expires_at: string; checkout_url?: string; paying?: boolean };
}
interface Challenge {
  type: string; has_pass: boolean; signature?: string; site_key?: string; cdata?: string;
  parameters?: { nonce: string; salt: string; cost: number; keyLength: number; keyPrefix: string };
}
interface Wish { receipt?: string; sku: string; quantity: number }

/** What a browser keeps of one sale. me is null for an account without an entry, and absent while that is unknown. */
interface Saved {
  token?: string; isTokenNew?: boolean; wasSignedIn?: boolean; pass?: string; passExpires?: number; passSeries?: string; me?: Me | null; wish?: Wish; isLeaving?: boolean;
  /** The place that this browser had before a new token came, until that has a pass. */
  former?: Saved;
}

interface Listed { rank: number; product_id: string; name: string; url?: string; image?: string; units?: number; score?: number; change?: number | null; old_rank?: number | null; new_rank?: number }
interface List { category_name: string; board: string; window: string; region_fallback?: boolean; computed_at: string; run_id: string; total: number; items: Listed[] }
interface Category { category_id: string; name: string; ranked: number }
interface Categories { boards: string[]; regions: string[]; categories: Category[]; path?: Category[] }
interface BestRank { categoryId: string; categoryName: string; rank: number }

interface Badge { productId: string; bestRank?: BestRank; bought?: number }

interface Run {
  run_id: string; state: string; live: boolean; pinned: boolean; partial: boolean; created_at: string;
  checks: { name: string; passed: boolean; detail?: string; board?: string }[]; boards: { name: string; products: number }[];
}
interface DiffItem { product_id: string; name: string; rank: number | null; old_rank: number | null }
interface Bucket { start: string; sold: number; returned: number; cancelled: number; flagged: number; capped: number; counted: number }
interface Explanation {
  product_id: string; name: string; board: string; units: number; score: number; kept_out_by: string | null; buckets: Bucket[];
  ranks: { category_name: string; rank: number; total: number; ahead?: Listed; gap?: number }[];
  history: { computed_at: string; state: string; rank: number | null }[];
}
interface Audit {
  id: string; name: string; state: string; opens_at: string; passes: number; entries: number; divergence: number; refunds_required: number; failing: boolean;
  unreadable?: boolean; restored?: { since: string; advice: string };
  refusals: Record<string, number>; items: { sku: string; stock: number; available: number; held: number; sold: number }[];
}
interface Import { id: string; sent_at: string; state: string; files: string[]; events: number; catalog: boolean }
interface Hold { user_id: string; sku: string; quantity: number; expires_at: string }

interface Window {
  turnstile?: { render(element: HTMLElement, options: object): string; remove(widget: string): void };
}
