package held

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"

	"golang.org/x/sys/unix"
)

// A Fact is something that is remembered of a repository's remotes, since its config forgets what is removed from it.
type Fact struct {
	Kind FactKind
	// Digest is the hash of an address, which may hold a credential, or of a name.
	Digest string
}

// A FactKind says what a [Fact] is about.
type FactKind string

// The kinds of fact.
const (
	// HadAddress and HadName are for the user's own remotes.
	HadAddress FactKind = "had-address"
	HadName    FactKind = "had-name"
	// AddedAddress is for an address that a command has put into the host's config, and that no push goes to by default.
	AddedAddress FactKind = "added-address"
)

// Of returns the fact about an address or a name.
func (k FactKind) Of(text string) Fact { return Fact{Kind: k, Digest: store.LongName(text)} }

// factsFile goes by the git directory's identity, so it follows a rename, and a new repository at that path starts afresh.
func (s Store) factsFile(gitDir string) (string, error) {
	var stat unix.Stat_t
	if err := unix.Stat(gitDir, &stat); err != nil {
		return "", err
	}
	return knownFile(s.spec.StateDir, fmt.Sprint("remotes ", stat.Ino, hostfs.StableBirth(gitDir))), nil
}

// Facts returns what is remembered of the remotes of the repository at gitDir.
func (s Store) Facts(gitDir string) (map[Fact]bool, error) {
	const maxFileSize = 1 << 22
	path, err := s.factsFile(gitDir)
	if err != nil {
		return nil, err
	}
	text, err := store.Read(path, maxFileSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	facts := map[Fact]bool{}
	for line := range strings.Lines(text) {
		var kind, digest string
		if store.ParseLine(line, &kind, &digest) == nil { // A crash can have cut the last line short.
			facts[Fact{Kind: FactKind(kind), Digest: digest}] = true
		}
	}
	return facts, nil
}

// AddFacts adds to what [Store.Facts] returns.
func (s Store) AddFacts(gitDir string, facts []Fact) error {
	path, err := s.factsFile(gitDir)
	if err != nil || len(facts) == 0 {
		return err
	}
	var text strings.Builder
	for _, fact := range facts {
		text.WriteString(store.Line(string(fact.Kind), fact.Digest))
	}
	return store.Append(path, text.String())
}
