package certificates

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/crypto/acme/autocert"

	"github.com/brisk/brisk/internal/config"
	"github.com/brisk/brisk/internal/storage/blob"
)

// accountKey is autocert's name for the key of the account.
const accountKey = "acme_account+key"

// store is an autocert.Cache that keeps the account's key, and for each name a key and its chain, as PEM files.
// It passes over the answers to challenges, which autocert also has in memory.
type store struct {
	// running ends when the data folder may belong to another server.
	running context.Context
	folder  string
	logger  *slog.Logger
	// current has an entry for each name, and gets no more.
	current map[string]*atomic.Pointer[tls.Certificate]
}

// openStore gives each authority a folder, so that a trial with one leaves no certificate that browsers reject.
func openStore(ctx context.Context, settings *config.ACME, dataFolder string, logger *slog.Logger) (*store, error) {
	authority := url.QueryEscape(strings.TrimPrefix(settings.URL, "https://"))
	s := &store{
		running: ctx,
		folder:  filepath.Join(dataFolder, "certificates", authority),
		logger:  logger,
		current: map[string]*atomic.Pointer[tls.Certificate]{},
	}
	if err := os.MkdirAll(s.folder, 0o700); err != nil {
		return nil, err
	}
	for _, name := range settings.Domains {
		s.current[name] = new(atomic.Pointer[tls.Certificate])
		data, err := s.Get(ctx, name)
		if errors.Is(err, autocert.ErrCacheMiss) {
			continue
		}
		if err != nil {
			return nil, err
		}
		certificate, _ := tls.X509KeyPair(data, data) // Get has checked it
		s.current[name].Store(&certificate)
	}
	return s, nil
}

// certificate returns nil if the name has none.
func (s *store) certificate(name string) *tls.Certificate {
	if current := s.current[name]; current != nil {
		return current.Load()
	}
	return nil
}

func (s *store) path(key string) string { return filepath.Join(s.folder, key+".pem") }

// Get takes a damaged file for a missing one, since the authority replaces either.
func (s *store) Get(_ context.Context, key string) ([]byte, error) {
	if key != accountKey && s.current[key] == nil {
		return nil, autocert.ErrCacheMiss
	}
	data, err := os.ReadFile(s.path(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, autocert.ErrCacheMiss
	}
	if err != nil {
		return nil, err
	}
	if err := checkFile(key, data); err != nil {
		s.logger.Warn("a file is damaged, and will be replaced", "file", s.path(key), "error", err)
		return nil, autocert.ErrCacheMiss
	}
	return data, nil
}

func checkFile(key string, data []byte) error {
	if key != accountKey {
		_, err := tls.X509KeyPair(data, data)
		return err
	}
	block, _ := pem.Decode(data)
	if block == nil {
		return errors.New("it has no key")
	}
	_, err := x509.ParseECPrivateKey(block.Bytes)
	return err
}

func (s *store) Put(_ context.Context, key string, data []byte) error {
	if key == accountKey {
		return s.write(key, data)
	}
	if s.current[key] == nil {
		return nil
	}
	certificate, err := tls.X509KeyPair(data, data)
	if err != nil {
		return err
	}
	// A full disk must neither stop HTTPS, nor have autocert order again and again.
	if err := s.write(key, data); err != nil {
		s.logger.Error("the certificate is not saved, so the next start orders another", "domain", key, "error", err)
	}
	s.current[key].Store(&certificate)
	s.logger.Info("there is a new certificate", "domain", key, "expires", certificate.Leaf.NotAfter)
	return nil
}

func (s *store) write(key string, data []byte) error {
	if err := s.running.Err(); err != nil {
		return err
	}
	return blob.WriteFile(s.path(key), func(out io.Writer) error {
		_, err := out.Write(data)
		return err
	})
}

// Delete is called only for the answers to challenges.
func (*store) Delete(context.Context, string) error { return nil }
