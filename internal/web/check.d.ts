// The draw's record, and what the check makes of it. Only the type checker uses this file.

interface DrawEntry { entry_id: string; sku: string; tier: number }
interface DrawRound {
  chain_hash: string; announced_round: number; round: number; due_at: string; published_at: string;
  signature: string; randomness: string;
}
interface DrawSummary {
  seed: string; seed_sha256: string; list_sha256: string; order_sha256: string;
  beacon: string | null; drand?: DrawRound;
}

/** What the browser has worked out from a record. */
interface Redrawn {
  summary: DrawSummary; entries: number; listSHA256: string; orderSHA256: string; hasRepeats: boolean;
  /** The entry that was looked for, if it is on the list. of counts the entries for its item. */
  own?: DrawEntry & { position: number; of: number };
}

interface CheckContext { status: Status; me?: Me | null; seenListSHA256?: string; seenRound?: number }

/** One statement of the check. A note is something that it has not checked. */
interface Finding { kind: 'good' | 'note' | 'warn' | 'bad'; text: string; code?: string; link?: string }
