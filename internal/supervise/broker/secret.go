package broker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/unconfined"
)

const (
	maxValueSize = 16 << 10
	// fetchTimeout leaves a person the time to unlock a password manager.
	fetchTimeout = time.Minute
	// retryAfter keeps a command from having a failing program run over and over.
	retryAfter = time.Second
)

// A secret is a credential, with its real value once that has been fetched.
type secret struct {
	policy.Credential

	// mu guards the outcome of the last fetch, and is held during a fetch so that only one runs.
	mu        sync.Mutex
	value     string
	err       error
	fetchedAt time.Time
}

// get returns the real value, and fetches it if need be. It calls onNewValue before it first returns a value, so that
// the value is scrubbed from replies before any server can have it.
func (s *secret) get(ctx context.Context, onNewValue func(string)) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.needsFetch() {
		return s.value, s.err
	}
	value, err := fetch(ctx, s.From)
	s.fetchedAt = time.Now()
	if err != nil {
		s.value = ""
		s.err = fmt.Errorf("cannot get the credential %s from %v: %w", s.Env, s.From, err)
		return "", s.err
	}
	if value != s.value {
		onNewValue(value)
	}
	s.value = value
	s.err = nil
	return value, nil
}

func (s *secret) needsFetch() bool {
	// Round(0) drops the monotonic reading. Only the wall clock goes on while a laptop sleeps.
	age := time.Now().Round(0).Sub(s.fetchedAt)
	switch {
	case s.fetchedAt.IsZero():
		return true
	case s.err != nil:
		return age > retryAfter
	default:
		return s.TTL != 0 && age >= s.TTL
	}
}

// fetch reads a credential's value, and checks that it is fit for an HTTP header.
func fetch(ctx context.Context, from policy.SecretSource) (string, error) {
	text, err := readSource(ctx, from)
	if err != nil {
		return "", err
	}
	const byteOrderMark = "\ufeff"
	value := strings.TrimSpace(strings.TrimPrefix(text, byteOrderMark))
	if value == "" {
		return "", errors.New("it is empty")
	}
	isControl := func(r rune) bool { return r < ' ' || r == 0x7f }
	if len(value) > maxValueSize || strings.ContainsFunc(value, isControl) {
		return "", errors.New("it is not one line of at most 16 KiB")
	}
	return value, nil
}

func readSource(ctx context.Context, from policy.SecretSource) (string, error) {
	switch {
	case from.Variable != "":
		return from.Value, nil
	case from.File != "":
		// The path had no symlink when the policy was loaded. A new one could lead to any secret of the user's.
		if hostfs.RealPath(from.File) != from.File {
			return "", errors.New("it has become a symlink")
		}
		return hostfs.Read(from.File, maxValueSize)
	default:
		ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
		defer cancel()
		return unconfined.Output(ctx, from.Command)
	}
}
