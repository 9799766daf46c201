package blob

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/storetest"
	"github.com/brisk/brisk/internal/testenv"
)

func opener(t *testing.T, url string) storetest.Opener[storage.Blobs] {
	return func() storage.Blobs {
		bucket, err := OpenStorage(t.Context(), url, t.TempDir())
		testenv.Must(t, err)
		blobs, err := bucket.Area("shards/1", storage.Folders)
		testenv.Must(t, err)
		return blobs
	}
}

func TestAFolder(t *testing.T) { storetest.Blobs(t, opener(t, "file://"+t.TempDir())) }

func TestS3(t *testing.T) {
	url := fmt.Sprintf(testenv.SharedServers(t).S3, testenv.NewName())
	storetest.Blobs(t, opener(t, url))
	// A wrong bucket must not pass for lost files, which would be counted again.
	_, err := opener(t, strings.Replace(url, "//brisk/", "//missing/", 1))().List()
	testenv.Same(t, errors.Is(err, stored.ErrUnreachable) && !storage.IsLoss(err), true)
}
