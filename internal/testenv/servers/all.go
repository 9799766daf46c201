//go:build unix

package servers

import (
	"errors"
	"sync"

	"github.com/brisk/brisk/internal/testenv"
)

// All is one server of each kind.
type All struct {
	Kafka                *Broker
	Postgres, Valkey, S3 *Server
}

// StartAll starts them side by side.
func StartAll() (*All, error) {
	a := &All{}
	errs := [4]error{}
	var starting sync.WaitGroup
	starting.Go(func() { a.Kafka, errs[0] = Kafka() })
	starting.Go(func() { a.Postgres, errs[1] = Postgres() })
	starting.Go(func() { a.Valkey, errs[2] = Valkey() })
	starting.Go(func() { a.S3, errs[3] = S3() })
	starting.Wait()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

// Addresses returns where they are.
func (a *All) Addresses() testenv.Servers {
	return testenv.Servers{
		Kafka:       a.Kafka.URL,
		SecureKafka: a.Kafka.Secure,
		KafkaCA:     a.Kafka.CA,
		Postgres:    a.Postgres.URL,
		Valkey:      a.Valkey.URL,
		S3:          a.S3.URL,
	}
}

// Close ends them, and deletes their data.
func (a *All) Close() (err error) {
	if a.Kafka != nil {
		err = a.Kafka.Close()
	}
	return errors.Join(err, a.Postgres.Close(), a.Valkey.Close(), a.S3.Close())
}
