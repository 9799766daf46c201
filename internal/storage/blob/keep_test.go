package blob

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/brisk/brisk/internal/testenv"
)

func TestOneDeletionIsNotTakenForABackupByAnother(t *testing.T) {
	path := t.TempDir()
	testenv.Must(t, os.Mkdir(filepath.Join(path, "runs"), 0o700))
	var names []string
	for i := range 500 {
		name := fmt.Sprint("runs/", i)
		testenv.Must(t, os.WriteFile(filepath.Join(path, fileOf(name)), nil, 0o600))
		names = append(names, name)
	}
	var deleters sync.WaitGroup
	for _, name := range names {
		deleters.Go(func() {
			folder := NewFolder(path, []string{"runs"})
			if isKept, err := folder.isKept(); isKept {
				t.Error("a backup is seen where there is none:", err)
			}
			if err := folder.Delete([]string{name}); err != nil {
				t.Error(err)
			}
		})
	}
	deleters.Wait()
	left, err := NewFolder(path, []string{"runs"}).List()
	testenv.Must(t, err)
	testenv.Same(t, len(left), 0)
}
