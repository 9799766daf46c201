// Package ranking has the tests that take events through its packages board,
// count and rank together, and compare the lists with a naive model's.
package ranking
