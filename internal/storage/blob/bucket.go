package blob

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"gocloud.dev/blob"

	"github.com/brisk/brisk/internal/base/refcount"
	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/storage"
)

// Storage is where servers share files: a bucket, of which each keeps copies, or a folder on their one machine.
type Storage struct {
	bucket *bucket
	// folder has the copies, or without a bucket the files themselves.
	folder string
}

// Location returns a URL without its query, which says how to get there and not where.
func Location(address string) (string, error) {
	parsed, err := url.Parse(address)
	switch {
	case err == nil && parsed.Scheme == "s3" && parsed.Host != "" && parsed.User == nil:
		return "s3://" + parsed.Host + "/" + prefixOf(parsed), nil
	case err == nil && parsed.Scheme == "file" && parsed.Host == "" && parsed.Path != "":
		return "file://" + filepath.ToSlash(filepath.Clean(parsed.Path)), nil
	}
	return "", errors.New("is not a URL such as s3://bucket/folder?region=eu-west-1 or file:///var/lib/brisk-blobs; " +
		"S3's keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
}

func prefixOf(address *url.URL) string {
	return strings.TrimPrefix(strings.Trim(address.Path+"/"+address.Query().Get("prefix"), "/")+"/", "/")
}

// OpenStorage takes a URL that has a Location, and the folder for copies. It sends no request.
func OpenStorage(ctx context.Context, address, copies string) (*Storage, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	if parsed.Scheme == "file" {
		return &Storage{folder: filepath.FromSlash(parsed.Path)}, nil
	}
	prefix := prefixOf(parsed)
	query := parsed.Query()
	query.Del("prefix")
	// Few servers but Amazon's have a host for each bucket, regions, or the newest checksums.
	if query.Has("endpoint") {
		for name, value := range map[string]string{
			"use_path_style":               "true",
			"request_checksum_calculation": "when_required",
			"region":                       cmp.Or(os.Getenv("AWS_REGION"), "us-east-1"),
		} {
			if !query.Has(name) && (name != "use_path_style" || !query.Has("s3ForcePathStyle")) {
				query.Set(name, value)
			}
		}
	}
	// Each file has a checksum of its own, and the client would log every reply that has none.
	query.Set("response_checksum_validation", "when_required")
	parsed.Path, parsed.RawQuery = "", query.Encode()
	bucket, err := openBucket(ctx, parsed, prefix)
	if err != nil {
		return nil, err
	}
	return &Storage{bucket, copies}, nil
}

// BeginShutdown keeps a bucket from holding up a server that is stopping. Requests that make progress go on for
// at most so long. As soon as one stalls for a few seconds, it and all others fail.
func (s *Storage) BeginShutdown(longest time.Duration) {
	if s.bucket != nil {
		s.bucket.beginShutdown(longest)
	}
}

// Area returns the files in some subfolders of a path, which may be empty.
func (s *Storage) Area(path string, subfolders []string) (storage.Blobs, error) {
	local := NewFolder(filepath.Join(s.folder, filepath.FromSlash(path)), subfolders)
	if err := os.MkdirAll(local.path, 0o700); err != nil || s.bucket == nil {
		return local, err
	}
	return &cached{bucket: s.bucket, prefix: strings.TrimPrefix(path+"/", "/"), local: local}, nil
}

// Forget drops the copies of an area that this server no longer uses.
func (s *Storage) Forget(path string) error {
	if s.bucket == nil {
		return nil
	}
	return os.RemoveAll(filepath.Join(s.folder, filepath.FromSlash(path)))
}

// cached is a storage.Blobs in a bucket. Files are read from copies, since they are mapped.
type cached struct {
	bucket *bucket
	prefix string
	local  *Folder
	// moving has a *sync.Mutex for each file on its way.
	moving sync.Map
}

func (c *cached) key(name string) string { return c.prefix + fileOf(name) }

// move runs work while no other goroutine fetches or sends the file.
func (c *cached) move(name string, work func() error) error {
	own := &sync.Mutex{}
	own.Lock()
	defer own.Unlock()
	for {
		other, isMoving := c.moving.LoadOrStore(name, own)
		if !isMoving {
			break
		}
		other.(*sync.Mutex).Lock()
		other.(*sync.Mutex).Unlock() //nolint:staticcheck // only to wait
	}
	defer c.moving.Delete(name)
	return work()
}

func (c *cached) Put(name string, write func(io.Writer) error) error {
	return c.move(name, func() error {
		if err := c.local.Put(name, write); err != nil {
			return err
		}
		if err := c.bucket.upload(c.key(name), c.local.pathOf(name)); err != nil {
			return errors.Join(err, c.local.Delete([]string{name}))
		}
		c.dropIfTable(name)
		return nil
	})
}

func (c *cached) Open(name string, scope *refcount.Scope) (file *stored.File, err error) {
	err = c.move(name, func() (err error) {
		file, err = c.local.Open(name, scope)
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		err = c.bucket.watch(func(ctx context.Context) error {
			return c.local.Put(name, func(out io.Writer) error {
				return c.bucket.Download(ctx, c.key(name), out, nil)
			})
		})
		if err == nil {
			file, err = c.local.Open(name, scope)
			c.dropIfTable(name)
		}
		return err
	})
	return file, err
}

// dropIfTable keeps no copy of the archive, which is far larger than a server's disk.
func (c *cached) dropIfTable(name string) {
	if isTable(name) {
		_ = os.Remove(c.local.pathOf(name)) // Windows keeps one that is open, until the file itself goes
	}
}

// List also drops the copies of files that are gone.
func (c *cached) List() (map[string]int64, error) {
	// The copies come first, so that one which is made meanwhile stays.
	copies, err := c.local.List()
	for name := range c.moving.Range {
		delete(copies, name.(string))
	}
	sizes := map[string]int64{}
	for i := 0; i < len(c.local.subfolders) && err == nil; i++ {
		err = c.bucket.watch(func(ctx context.Context) error {
			for objects := c.bucket.List(&blob.ListOptions{Prefix: c.prefix + c.local.subfolders[i] + "/"}); ; {
				object, err := objects.Next(ctx)
				if errors.Is(err, io.EOF) {
					return nil
				}
				if err != nil {
					return err
				}
				if name, isOurs := nameOf(strings.TrimPrefix(object.Key, c.prefix)); isOurs {
					sizes[name] = object.Size
					delete(copies, name)
				}
			}
		})
	}
	if err != nil || len(copies) == 0 {
		return sizes, err
	}
	return sizes, c.local.Delete(slices.Collect(maps.Keys(copies)))
}

func (c *cached) Delete(names []string) error {
	if isKept, err := c.local.isKept(); isKept {
		return err
	}
	for _, name := range names {
		err := c.bucket.watch(func(ctx context.Context) error { return c.bucket.Delete(ctx, c.key(name)) })
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return c.local.Delete(names)
}
