// Package approval keeps the commands that wait for the user, and the signatures that let each run once.
// docs/stored-files.md describes the files.
package approval

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
	"cordon/internal/explain/audit"
)

const (
	formatVersion = 1
	maxFileSize   = 8 << 20
	// Longest is how long a request waits, and an approval can last.
	Longest = 24 * time.Hour

	waitingSuffix, signedSuffix, spentSuffix = ".waiting", ".signed", ".spent"
	statementForm                            = "cordon approval 1\nrequest sha256:%s\nexpires %s\nnonce %s\n"
)

// A Request is all that an approval is bound to. Its texts are quoted for a shell, and so keep every byte.
type Request struct {
	Version int      `json:"version"`
	Command []string `json:"command"`
	Dir     string   `json:"dir"`
	Project string   `json:"project"`
	Policy  string   `json:"policy"`
	Grant   []string `json:"grant"`
	Flags   []string `json:"flags,omitempty"`
	// Asked is when that last happened.
	Asked time.Time `json:"-"`
}

// RequestFor takes the policy that an approval of words would give.
func RequestFor(spec *policy.Spec, words []string) Request {
	r := Request{Version: formatVersion, Dir: shell.Quote(spec.Dir), Project: shell.Quote(spec.Session.Project), Policy: spec.Granted.Policy}
	for _, word := range words {
		r.Command = append(r.Command, shell.Quote(word))
	}
	r.Grant, r.Flags = quoted(spec.Granted.Settings), quoted(spec.Granted.Flags)
	return r
}

func quoted(settings []string) (all []string) {
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, " = ")
		all = append(all, key+" = "+shell.Quote(value))
	}
	return all
}

func (r Request) text() []byte {
	text, _ := json.Marshal(r) // it holds nothing that could fail
	return text
}

func (r Request) digest() string { return fmt.Sprintf("%x", sha256.Sum256(r.text())) }

// ID is the same whenever the same is asked for.
func (r Request) ID() string { return r.digest()[:16] }

// A Store is one user's.
type Store struct {
	dir string
	// SignersFile lists the keys that may approve.
	SignersFile string
}

// StoreOf returns the one for a Spec, of which a sketch will do.
func StoreOf(spec *policy.Spec) Store {
	return Store{spec.StateDir + "/approvals/", spec.ConfigDir + "/allowed_signers"}
}

// Ask lists a request as waiting, and forgets what is old.
func (s Store) Ask(r Request, now time.Time) error {
	entries, _ := os.ReadDir(s.dir) // there may be none
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) > 2*Longest {
			_ = os.Remove(s.dir + entry.Name()) // or a later run does
		}
	}
	if err := hostfs.Replace(s.dir+r.ID()+waitingSuffix, r.text()); err != nil {
		return fmt.Errorf("cannot ask for approval: %w", err)
	}
	return nil
}

// Waiting lists the requests, the oldest first.
func (s Store) Waiting(now time.Time) (waiting []Request, err error) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		var r Request
		info, infoErr := entry.Info()
		if infoErr != nil || filepath.Ext(entry.Name()) != waitingSuffix || now.Sub(info.ModTime()) > Longest {
			continue
		}
		// What is shown is what gets signed, so a file that has been changed is no request.
		text, _ := hostfs.Read(s.dir+entry.Name(), maxFileSize)
		if r.Asked = info.ModTime(); json.Unmarshal([]byte(text), &r) == nil && r.Version == formatVersion && r.ID()+waitingSuffix == entry.Name() {
			waiting = append(waiting, r)
		}
	}
	slices.SortFunc(waiting, func(a, b Request) int { return a.Asked.Compare(b.Asked) })
	return waiting, err
}

type signed struct {
	Version   int    `json:"version"`
	Statement string `json:"statement"`
	Signature string `json:"signature"`
}

// Sign lets a request run once, until it expires.
func (s Store) Sign(r Request, key ssh.Signer, expires time.Time) error {
	statement := fmt.Sprintf(statementForm, r.digest(), expires.UTC().Format(time.RFC3339), rand.Text())
	signature, err := sign(key, statement)
	if err == nil {
		_, err = verify(signature, statement)
	}
	if err != nil {
		return fmt.Errorf("cannot sign: %w", err)
	}
	text, _ := json.Marshal(signed{formatVersion, statement, signature}) // it holds nothing that could fail
	if err := hostfs.Replace(s.dir+r.ID()+signedSuffix, text); err != nil {
		return fmt.Errorf("cannot store the approval: %w", err)
	}
	_ = os.Remove(s.dir + r.ID() + waitingSuffix) // or it is listed for a day
	return nil
}

// Invalid says that a request has no approval that holds. Its text is empty, or the start of a sentence that says why.
type Invalid string

func (i Invalid) Error() string { return string(i) + "it is not approved" }

// Spend uses up a request's approval.
func (s Store) Spend(r Request, now time.Time) (*audit.Approval, error) {
	file := s.dir + r.ID() + signedSuffix
	text, err := hostfs.Read(file, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, Invalid("")
	}
	signers, signersErr := s.ReadSigners()
	if err := errors.Join(err, signersErr); err != nil {
		return nil, err
	}
	var a signed
	var digest, until, nonce string
	_ = json.Unmarshal([]byte(text), &a) // what is none has no signature
	key, err := verify(a.Signature, a.Statement)
	_, formErr := fmt.Sscanf(a.Statement, statementForm, &digest, &until, &nonce)
	expires, timeErr := time.Parse(time.RFC3339, until)
	switch {
	case errors.Join(err, formErr, timeErr) != nil || a.Version != formatVersion || digest != r.digest():
		return nil, Invalid("its approval is not a signature for this command; ")
	case signers.NameOf(key, now) == "":
		return nil, Invalid("the key that approved it is not in allowed_signers; ")
	case now.After(expires) || expires.Sub(now) > Longest:
		return nil, Invalid("its approval has expired; ")
	}
	// Of runs that race, one makes this mark. It outlasts the approval, so that no copy of that serves.
	err = os.Mkdir(fmt.Sprintf("%s%x%s", s.dir, sha256.Sum256([]byte(a.Statement)), spentSuffix), 0o700)
	if errors.Is(err, fs.ErrExist) {
		return nil, Invalid("its approval has been used; ")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot mark the approval as used: %w", err)
	}
	_ = os.Remove(file) // the mark is what counts
	return &audit.Approval{Signer: signers.NameOf(key, now), Key: ssh.FingerprintSHA256(key), Statement: a.Statement, Signature: a.Signature}, nil
}
