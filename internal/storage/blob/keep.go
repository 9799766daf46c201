package blob

import "os"

// Keep runs work while the single server that uses the storage deletes no file.
// copies is that server's folder for copies.
func (s *Storage) Keep(copies string, work func() error) error {
	if s.bucket == nil {
		return NewFolder(s.folder, nil).Keep(work)
	}
	if err := os.MkdirAll(copies, 0o700); err != nil {
		return err
	}
	return NewFolder(copies, nil).Keep(work)
}

// isKept reports whether any process is in Keep. One that comes later cannot need what is no longer named by now.
func (f *Folder) isKept() (bool, error) {
	deletionMutex.Lock()
	defer deletionMutex.Unlock()
	lock := f.deletionLock()
	locked, err := lock.TryLock()
	if !locked {
		return true, err
	}
	return false, lock.Unlock()
}
