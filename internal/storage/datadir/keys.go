package datadir

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"

	json "github.com/go-json-experiment/json/v1"

	"github.com/brisk/brisk/internal/base/stored"
	"github.com/brisk/brisk/internal/storage"
	"github.com/brisk/brisk/internal/storage/sqlite"
)

const (
	keysRecord = "keys"
	// unknownKey is the fingerprint of a key that was lost before the folder kept fingerprints.
	unknownKey = "unknown"
	// buyerKeyVersion is the first version of the data folder that always had a buyer-key.
	buyerKeyVersion = 3
)

var keysFormat = stored.Format{Kind: "json", Version: 1}

// ErrKeyMissing is wrapped by the refusal of a key whose file is missing or empty.
var ErrKeyMissing = errors.New("is missing or empty, though the folder has had it")

// costOfNewKey has the secrets that stored data depends on, with what it costs to replace each.
var costOfNewKey = map[Secret]string{
	BuyerKey: "a buyer who is known by e-mail address or name counts as a new one, " +
		"so send the flags on such buyers again",
	SigningKey: "the passes, invitations and receipts that flash sales have given out are void",
}

// CostOfReplacing says what is lost with a key. It is empty for a secret that nothing stored depends on.
func (s Secret) CostOfReplacing() string { return costOfNewKey[s] }

func fingerprint(key string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte("brisk key\x00"+key)))
}

// Keys remembers which keys a data folder has had, so that a lost or a wrong one is never replaced unnoticed.
type Keys struct {
	folder  string
	records storage.Records

	mutex        sync.Mutex
	fingerprints map[Secret]string
}

func openKeys(ctx context.Context, folder string, db *sqlite.DB, sales *sqlite.Sales) (*Keys, error) {
	k := &Keys{folder: folder, records: db, fingerprints: map[Secret]string{}}
	if isSound, err := k.read(ctx); isSound || err != nil {
		return k, err
	}

	// The record is missing or damaged, so the keys that are there are trusted, and the data shows which should be.
	log, err := db.State(ctx)
	if err != nil {
		return nil, err
	}
	saleIDs, err := sales.Sales(ctx)
	if err != nil {
		return nil, err
	}
	isInUse := map[Secret]bool{
		BuyerKey:   log.Last > 0 && db.FoundVersion() >= buyerKeyVersion,
		SigningKey: len(saleIDs) > 0,
	}
	for secret := range costOfNewKey {
		key, err := secret.Read(folder)
		switch {
		case err != nil:
			return nil, err
		case key != "":
			k.fingerprints[secret] = fingerprint(key)
		case isInUse[secret]:
			k.fingerprints[secret] = unknownKey
		}
	}
	return k, k.saveIfRoom(ctx)
}

// read loads the fingerprints, and reports whether their record is there and sound.
func (k *Keys) read(ctx context.Context) (isSound bool, _ error) {
	data, err := k.records.Get(ctx, keysRecord)
	if err != nil {
		return false, err
	}
	sections, err := stored.Open(data, keysFormat)
	if errors.Is(err, stored.ErrDamaged) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("the record %q %w", keysRecord, err)
	}
	return true, json.Unmarshal(sections.Next(), &k.fingerprints)
}

func (k *Keys) save(ctx context.Context) error {
	text, err := json.Marshal(k.fingerprints)
	if err != nil {
		return err
	}
	return k.records.Put(ctx, keysRecord, stored.Wrap(keysFormat, text))
}

// saveIfRoom lets a server start on a full disk. Its next start comes to the same fingerprints, and saves them.
func (k *Keys) saveIfRoom(ctx context.Context) error {
	if err := k.save(ctx); !errors.Is(err, storage.ErrNoSpace) {
		return err
	}
	return nil
}

// MayBe reports whether a key is, as far as can be told, the one that the folder has had.
func (k *Keys) MayBe(secret Secret, key string) bool {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	known := k.fingerprints[secret]
	if key == "" {
		return known == ""
	}
	return known == "" || known == unknownKey || known == fingerprint(key)
}

// Check returns an error, which names the ways out, if a key's file does not hold the key that the folder has had.
func (k *Keys) Check(secret Secret) error {
	key, err := secret.Read(k.folder)
	if err != nil || k.MayBe(secret, key) {
		return err
	}
	fault := ErrKeyMissing
	if key != "" {
		fault = errors.New("is not the key that the folder has had")
	}
	return fmt.Errorf("%s %w; copy it from a backup. If it is lost for good, "+
		"run: brisk replace-key %s --data %s. Then %s",
		secret.Path(k.folder), fault, secret, k.folder, secret.CostOfReplacing())
}

// Load returns a key, which it makes only if the folder has never had one.
func (k *Keys) Load(ctx context.Context, secret Secret) (string, error) {
	if err := k.Check(secret); err != nil {
		return "", err
	}
	key, err := secret.Ensure(k.folder)
	if err != nil {
		return "", err
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.fingerprints[secret] == fingerprint(key) {
		return key, nil
	}
	k.fingerprints[secret] = fingerprint(key)
	return key, k.saveIfRoom(ctx)
}

// Replace gives a lost key up. The folder goes on with the key that is in its file, or else with a new one.
func (k *Keys) Replace(ctx context.Context, secret Secret) error {
	key, err := secret.Ensure(k.folder)
	if err != nil {
		return err
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.fingerprints[secret] = fingerprint(key)
	return k.save(ctx)
}

// Adopt puts another key in the place of one that nothing stored depends on yet.
func (k *Keys) Adopt(ctx context.Context, secret Secret, key string) error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	// While there is no fingerprint, a start after a crash takes whichever key is in the file.
	delete(k.fingerprints, secret)
	if err := k.save(ctx); err != nil {
		return err
	}
	if err := secret.Write(k.folder, key); err != nil {
		return err
	}
	k.fingerprints[secret] = fingerprint(key)
	return k.saveIfRoom(ctx)
}

// ForgetIfDeleted is for a key that the config has taken the place of, so that backups do not miss its file.
func (k *Keys) ForgetIfDeleted(ctx context.Context, secret Secret) error {
	if !errors.Is(k.Check(secret), ErrKeyMissing) {
		return nil
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	delete(k.fingerprints, secret)
	return k.saveIfRoom(ctx)
}
