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
)

const (
	longestValue = 16 << 10
	// fetchTime leaves a person time to unlock a password manager.
	fetchTime = time.Minute
	// retryAfter keeps a command from having a failing program run over and over.
	retryAfter = time.Second
)

// A secret is a credential and its value, once that has been fetched.
type secret struct {
	policy.Credential

	mu      sync.Mutex
	value   string
	err     error
	fetched time.Time
}

// get returns the value, fetching it if need be. reveal is told of each new one first.
func (s *secret) get(ctx context.Context, reveal func(string)) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// By the wall clock, which goes on while a laptop sleeps.
	age := time.Now().Round(0).Sub(s.fetched)
	if s.fetched.IsZero() || s.err != nil && age > retryAfter || s.err == nil && s.TTL != 0 && age >= s.TTL {
		value, err := s.fetch(ctx)
		if s.err, s.fetched = nil, time.Now(); err != nil {
			s.err = fmt.Errorf("cannot get the credential %s from %v: %w", s.Env, s.From, err)
		} else if value != s.value {
			s.value = value
			reveal(value)
		}
	}
	if s.err != nil {
		return "", s.err
	}
	return s.value, nil
}

func (s *secret) fetch(ctx context.Context) (value string, err error) {
	switch from := s.From; {
	case from.Variable != "":
		value = from.Value
	case from.File != "" && hostfs.RealPath(from.File) != from.File:
		err = errors.New("it has become a symlink")
	case from.File != "":
		value, err = hostfs.Read(from.File, longestValue)
	default:
		ctx, cancel := context.WithTimeout(ctx, fetchTime)
		defer cancel()
		value, err = from.Command.Output(ctx)
	}
	switch value = strings.TrimSpace(strings.TrimPrefix(value, "\ufeff")); {
	case err != nil:
		return "", err
	case value == "":
		return "", errors.New("it is empty")
	case len(value) > longestValue || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r == 0x7f }):
		return "", errors.New("it is not one line of at most 16 KiB")
	}
	return value, nil
}
