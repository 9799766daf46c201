// The server's documents, as far as the pages read them. Only the type checker uses this file.

interface Site { api: string; sale: string; heartbeat_ms: number; images: boolean; shop: string; name: string; strings: Record<string, string> }

interface ItemStatus { sku: string; name?: string; price?: string; state: string; serving: number; available: number; held: number }
interface Status {
  id: string; name: string; state: string; server_time: string; registration_opens_at: string; opens_at: string; order: string; per_buyer: number; rate: number;
  currency: string; login_url?: string; seed_sha256: string; list_sha256?: string; spread_sec: number; pass_series: string; items: ItemStatus[];
  sign_in?: string; all_or_nothing: boolean; waiting_list: boolean; beacon?: { chain_hash: string; round: number; announced_round: number; due_at: string; state: string };
}
interface MyHold {
  state: string; quantity: number; amount?: string; granted_at?: string; expires_at: string; checkout_url?: string;
  paying?: boolean; unclaimed?: boolean; payment_refused?: boolean;
}
interface Me {
  account?: string; entry_id: string; receipt: string; state: string; sku: string; quantity: number; position: number | null;
  late?: boolean; hold?: MyHold;
}
interface Challenge {
  type: string; has_pass?: boolean; account?: string; mailed?: boolean; signature?: string; site_key?: string; cdata?: string;
  parameters?: { nonce: string; salt: string; cost: number; keyLength: number; keyPrefix: string };
}
interface Wish { receipt?: string; again?: boolean; sku: string; quantity: number }

/** What a browser keeps of one sale. me is null for an account without an entry, and absent while that is unknown. */
interface Saved {
  token?: string; account?: string; email?: string; isMailed?: boolean; wasSignedIn?: boolean;
  pass?: string; passExpires?: number; passSeries?: string; me?: Me | null; wish?: Wish;
  /** What the shopper has agreed to give up. */
  leaving?: 'place' | 'hold';
  /** The token of a link, until the server has said whose it is. */
  newToken?: string; newEmail?: string;
  /** The code of a mailed link, until it has been traded for a token. */
  code?: string;
  /** Another account's sign-in, until the shopper has chosen between the two. */
  offer?: Saved;
  /** The account that this browser had before, until the new one has a pass. */
  former?: Saved;
  /** The address that a link was last asked for. */
  sentTo?: string;
  /** The name of a string about something that did not go as the shopper asked. */
  notice?: string;
  /** What the status said of the draw when this browser first saw it, for the check. */
  seenListSHA256?: string; seenRound?: number;
}

interface Listed { rank: number; product_id: string; name: string; url?: string; image?: string; units?: number; score?: number; change?: number | null; old_rank?: number | null; new_rank?: number }
interface List { category_id: string; category_name: string; board: string; window: string; region_fallback?: boolean; computed_at: string; run_id: string; total: number; items: Listed[] }
interface Category { category_id: string; name: string; ranked: number; movers?: number; new_releases?: number }
interface BoardDetails { name: string; window: string; metric: string; falls_back?: boolean; ranked: number }
interface Categories { board_details?: BoardDetails[]; regions: string[]; categories: Category[]; path?: Category[] }
interface BestRank { categoryId: string; categoryName: string; rank: number }

interface Badge { productId: string; bestRank?: BestRank; bought?: number }

interface Run {
  run_id: string; state: string; live: boolean; pinned: boolean; partial: boolean; created_at: string; computed_at: string;
  checks: { name: string; passed: boolean; detail?: string; board?: string }[]; boards: { name: string; products: number }[];
}
interface DiffItem { product_id: string; name: string; rank: number | null; old_rank: number | null }
interface Diff { board: string; against: string; items: DiffItem[]; left: DiffItem[] }
interface Override { product?: string; tag?: string; hidden: boolean }
interface FoundProduct { product_id: string; name: string; rank: number | null; hidden?: boolean }
interface Bucket { start: string; sold: number; returned: number; cancelled: number; flagged: number; capped: number; counted: number }
interface Explanation {
  product_id: string; name: string; board: string; units: number; score: number; kept_out_by: string | null; buckets: Bucket[];
  run_id: string; computed_at: string; window: string; rules: Record<string, string>; overrides?: Override[];
  ranks: { category_id: string; category_name: string; window: string; rank: number; total: number; units: number; ahead?: Listed }[];
  history: { run_id: string; computed_at: string; state: string; rank: number | null; units?: number }[];
}

interface ReportPeriod { from: string; to: string; products: number; units: number; score: number }
interface ReportFigures { rank: number | null; units: number; score: number }
interface PeriodReport extends ReportPeriod {
  category_name: string; metric: string; before?: ReportPeriod; total: number; path: Category[]; children: Category[];
  items: (ReportFigures & { product_id: string; name: string; hidden?: boolean; before?: ReportFigures })[];
}
interface FilePreview {
  kind: string; seems_to_be: string; form?: string; header?: string[]; columns?: Record<string, string>; problem?: string; warnings?: string[];
  rows: number; known_rows?: number; bad_rows: number; may_skip: boolean; faults?: { line?: number; index?: number; message: string }[];
  first_rows?: { id: string; name?: string; category?: string; type?: string; order_id?: string; ts?: string; units?: number; amount?: number }[];
  orders?: { from?: string; to?: string; orders: number; units: number; amounts: Record<string, number>; take_backs: number };
}

interface Push { undoing?: boolean; pushed_at?: string; changes: number; error?: string }
interface Sort extends Push { collection: string; board?: string; pins?: string[]; lift_new?: string }
interface Shop {
  connected: boolean; platform?: string; address?: string; webhooks?: string; requested: number; served: number; step?: string; products: number; orders: number;
  last_good?: string; error?: string; warnings?: string[]; sorts?: Sort[]; badges?: Push;
}
interface SortPreview { title: string; products: number; moves: number; items: { position: number; was: number; name: string; reason: string }[] }
interface BadgesPreview { badges: number; items: { name: string; badge?: string }[] }

interface SaleItem { sku: string; stock: number; price?: string }
interface SaleRules {
  name?: string; items: SaleItem[]; currency: string; opens_at: string; registration_opens_at?: string; order: string; hold: string; per_buyer: number;
  min_account_age: string; challenge: string; login_url?: string; checkout_url?: string; room_url?: string; payment?: string; feed_rankings?: boolean;
  shipping_countries?: string[] | null;
}
interface RefusedPayment { payment_id: string; hold_id: string; reason: string }
interface Audit {
  id: string; name: string; state: string; opens_at: string; passes: number; entries: number; divergence: number; refunds_required: number; failing: boolean;
  unreadable?: boolean; restored?: { since: string; advice: string };
  refusals: Record<string, number>; items: { sku: string; stock: number; available: number; held: number; sold: number; waiting?: number }[];
}
interface Import { id: string; sent_at: string; state: string; files: string[]; events: number; catalog: boolean }
interface RuleChange { rule: string; sku?: string; from: any; to: any }
interface Action {
  at: string; actor: string; address: string; action: string; subject: string; outcome: string; code?: string;
  details: { changes?: RuleChange[]; [name: string]: any };
}
interface Actions { actions: Action[]; next: string | null; you: string; unsaved: number }
interface Hold { user_id: string; sku: string; quantity: number; expires_at: string; amount?: string; currency: string }

interface Window {
  turnstile?: { render(element: HTMLElement, options: object): string; remove(widget: string): void };
}
