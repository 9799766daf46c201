package datadir

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/brisk/brisk/internal/storage/blob"
)

// Secret names the file of one that Brisk makes where the config has none.
type Secret string

// The secrets.
const (
	AdminToken Secret = "admin-token"
	SigningKey Secret = "signing-key"
	BuyerKey   Secret = "buyer-key"
)

// Path returns where a data folder keeps the secret.
func (s Secret) Path(folder string) string { return filepath.Join(folder, string(s)) }

// Read returns "" if the data folder does not have the secret.
func (s Secret) Read(folder string) (string, error) {
	text, err := os.ReadFile(s.Path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}

// Ensure returns the secret, which it makes if the data folder does not have it.
func (s Secret) Ensure(folder string) (string, error) {
	secret, err := s.Read(folder)
	if secret != "" || err != nil {
		return secret, err
	}
	secret = rand.Text()
	return secret, s.Write(folder, secret)
}

// Write replaces the secret.
func (s Secret) Write(folder, secret string) error {
	return blob.WriteFile(s.Path(folder), func(out io.Writer) error {
		_, err := io.WriteString(out, secret+"\n")
		return err
	})
}

func (s Secret) copy(from, to string) error {
	secret, err := s.Read(from)
	if secret == "" {
		return err
	}
	return s.Write(to, secret)
}
