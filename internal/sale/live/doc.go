// Package live holds the sales that a server has loaded: each one's rules, its state in the ledger, its queue, and the
// public status. The other packages of the flash-sale service all work on these.
//
// The ledger is the truth, and what is here is a copy that may be a moment behind. So nothing here decides who gets a
// unit. Every hold and every payment is checked again in the ledger's own transaction.
package live
