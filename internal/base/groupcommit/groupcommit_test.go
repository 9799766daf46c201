package groupcommit

import (
	"testing"
	"testing/synctest"

	"github.com/brisk/brisk/internal/testenv"
)

// slowDisk commits only once it is freed, and doubles each item.
type slowDisk struct {
	Committer[int, int]
	freed  chan struct{}
	groups [][]int
}

// newBusyDisk returns a disk that is stuck in the commit of the item 0.
func newBusyDisk(t *testing.T, configure func(*Committer[int, int])) *slowDisk {
	disk := &slowDisk{freed: make(chan struct{})}
	disk.Commit = func(items []int) (results []int, _ error) {
		<-disk.freed
		disk.groups = append(disk.groups, items)
		for _, item := range items {
			results = append(results, 2*item)
		}
		return results, nil
	}
	configure(&disk.Committer)
	_, err := disk.Add(NoLimit, 0)
	testenv.Must(t, err)
	synctest.Wait()
	return disk
}

func TestItemsThatComeDuringACommitShareTheNext(t *testing.T) {
	for name, c := range map[string]struct {
		configure func(*Committer[int, int])
		want      [][]int
	}{
		"without bounds": {func(*Committer[int, int]) {}, [][]int{{0}, {1, 2, 3, 4, 5}}},
		"up to MaxItems": {func(c *Committer[int, int]) { c.MaxItems = 2 }, [][]int{{0}, {1, 2}, {3, 4}, {5}}},
		"up to MaxBytes": {func(c *Committer[int, int]) {
			c.MaxBytes = 6
			c.Bytes = func(item int) int { return item }
		}, [][]int{{0}, {1, 2, 3}, {4, 5}}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				disk := newBusyDisk(t, c.configure)
				var tickets []Ticket[int, int]
				for item := 1; item <= 5; item++ {
					ticket, err := disk.Add(NoLimit, item)
					testenv.Must(t, err)
					tickets = append(tickets, ticket)
				}
				close(disk.freed)
				for i, ticket := range tickets {
					if result, err := ticket.Wait(); result != 2*(i+1) || err != nil {
						t.Errorf("item %d has the result %d, %v", i+1, result, err)
					}
				}
				testenv.Same(t, disk.groups, c.want)
			})
		})
	}
}

func TestAFullOrClosedCommitterRefusesItemsButCommitsThoseItHasTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := newBusyDisk(t, func(*Committer[int, int]) {})
		_, err := disk.Add(2, 1, 2)
		testenv.Must(t, err)
		_, err = disk.Add(2, 3)
		testenv.Same(t, err, ErrFull)
		if disk.CloseIfIdle() {
			t.Error("a committer at work passes for idle")
		}
		close(disk.freed)
		disk.Drain()
		testenv.Same(t, disk.groups, [][]int{{0}, {1, 2}})
		_, err = disk.Add(NoLimit, 4)
		testenv.Same(t, err, ErrClosed)
	})
}

func TestAPanicFailsOnlyItsOwnGroup(t *testing.T) {
	c := Committer[int, int]{Commit: func(items []int) ([]int, error) { return []int{6 / items[0]}, nil }}
	for _, item := range []int{0, 2} {
		ticket, err := c.Add(NoLimit, item)
		testenv.Must(t, err)
		if _, err := ticket.Wait(); (err != nil) != (item == 0) {
			t.Errorf("the commit of %d has ended with %v", item, err)
		}
	}
}

func TestACommittedGroupGivesAllItsRoomBack(t *testing.T) {
	committer := Committer[int, int]{Commit: func(items []int) ([]int, error) { return items, nil }}
	for range 3 {
		ticket, err := committer.Add(1, 1, 2, 3)
		testenv.Must(t, err)
		_, err = ticket.Wait()
		testenv.Must(t, err)
	}
}
