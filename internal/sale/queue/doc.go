// Package queue owns who stands where in a sale. A queue's State follows from a journal of Records, and is the same on
// every replay. The package also has the interfaces of the stores that keep queues.
//
// # Fencing
//
// The invariant is that every State is the replay of a prefix of one journal, and that a record is applied only after
// it is durable there. So no server shows what a crash could lose, and all agree on positions and on the draw. Three
// fences keep it:
//
//   - A batch has a position, and the journal takes only the next one. A lone writer names the position, so a second
//     writer, or one whose write seemed to fail but was made, is refused and must read on. A writer of a SharedJournal
//     is told its position, and replays all earlier batches before it applies its own.
//   - A Draw or CloseList record closes the list. Whether an entry is in the draw depends only on its side of that.
//   - Before a sale's rules change under its queue, other servers are shut out by a Seal record. If an entry is before
//     the seal, the seal does nothing and the change is refused. Otherwise every later record is refused, and the sale
//     moves to a queue with a new key. A deleted key takes no batch from a server that has yet to hear of that.
//
// Records that are refused stay in the journal, so the rules in this package are part of its format.
package queue
