package approval

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/crypto/ssh"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
	"cordon/internal/explain/audit"
	"cordon/internal/front/waiting"
)

const (
	// Longest is how long a request waits, and the most that an approval can last.
	Longest = waiting.Longest
	// keepFor is how long a file of the store is kept. The mark of a used approval must outlast that approval.
	keepFor = 2 * Longest

	maxFileSize = 8 << 20

	// statementFormat is the text that is signed. The nonce makes each approval of the same request a different one.
	statementFormat = "cordon approval 1\nrequest sha256:%s\nexpires %s\nnonce %s\n"
)

// A Store holds one user's waiting requests and approvals.
type Store struct {
	dir string
	// SignersFile lists the keys that may approve.
	SignersFile string
}

// StoreOf returns the user's store. It uses only the StateDir and the ConfigDir of spec.
func StoreOf(spec *policy.Spec) Store {
	return Store{dir: spec.StateDir + "/approvals", SignersFile: spec.ConfigDir + "/allowed_signers"}
}

func (s Store) requests() waiting.Dir { return waiting.Dir(s.dir) }

func (s Store) signedFile(r Request) string { return s.dir + "/" + r.ID() + ".signed" }

// spentMark returns the empty directory whose existence says that a signed statement has been used.
func (s Store) spentMark(statement string) string {
	return fmt.Sprintf("%s/%x.spent", s.dir, sha256.Sum256([]byte(statement)))
}

// Ask stores a request as waiting. It also deletes the store's old files.
func (s Store) Ask(r Request, now time.Time) error {
	s.requests().Sweep(now.Add(-keepFor))
	if err := s.requests().Put(r.ID(), r.encode()); err != nil {
		return fmt.Errorf("cannot ask for approval: %w", err)
	}
	return nil
}

// Waiting lists the requests that wait for approval, the oldest first.
func (s Store) Waiting(now time.Time) ([]Request, error) {
	stored, err := s.requests().List(now)
	var requests []Request
	for _, file := range stored {
		r := Request{Asked: file.Asked}
		isReadable := json.Unmarshal([]byte(file.Text), &r) == nil && r.CheckVersion() == nil
		// The user signs what this file says. If its content no longer matches its name, it has been changed.
		if isReadable && r.ID() == file.ID {
			requests = append(requests, r)
		}
	}
	return requests, err
}

// A signedStatement is the content of an approval's file.
type signedStatement struct {
	store.Header
	Statement string `json:"statement"`
	Signature string `json:"signature"`
}

// Sign stores an approval, which lets the request run once before expires.
func (s Store) Sign(r Request, key ssh.Signer, expires time.Time) error {
	statement := fmt.Sprintf(statementFormat, r.digest(), expires.UTC().Format(time.RFC3339), rand.Text())
	signature, err := sign(key, statement)
	if err == nil {
		// A signature that Spend would refuse, such as one with SHA-1 from an old ssh-agent, is best reported now.
		_, err = verify(signature, statement)
	}
	if err != nil {
		return fmt.Errorf("cannot sign: %w", err)
	}
	text, _ := json.Marshal(signedStatement{store.NewHeader(), statement, signature}) // Encoding strings cannot fail.
	if err := hostfs.Replace(s.signedFile(r), text); err != nil {
		return fmt.Errorf("cannot store the approval: %w", err)
	}
	s.requests().Remove(r.ID())
	return nil
}

// Invalid is the error for a request without a valid approval. The string is the start of a sentence that says what
// is wrong with the approval, or is empty if there is none at all.
type Invalid string

func (i Invalid) Error() string { return string(i) + "it is not approved" }

const (
	errNoApproval    Invalid = ""
	errBadSignature  Invalid = "its approval is not a signature for this command; "
	errUnknownSigner Invalid = "the key that approved it is not in allowed_signers; "
	errExpired       Invalid = "its approval has expired; "
	errSpent         Invalid = "its approval has been used; "
)

// Spend checks a request's approval and uses it up. It returns what the log records of the approval.
func (s Store) Spend(r Request, now time.Time) (*audit.Approval, error) {
	text, readErr := hostfs.Read(s.signedFile(r), maxFileSize)
	if errors.Is(readErr, fs.ErrNotExist) {
		return nil, errNoApproval
	}
	signers, signersErr := s.ReadSigners()
	if err := errors.Join(readErr, signersErr); err != nil {
		return nil, err
	}
	approval, err := checkApproval(text, r, signers, now)
	if err != nil {
		return nil, err
	}
	// mkdir is atomic, so of several runs that race, only one succeeds.
	// The mark also refuses a copy of the approval that someone puts back later.
	err = os.Mkdir(s.spentMark(approval.Statement), 0o700)
	if errors.Is(err, fs.ErrExist) {
		return nil, errSpent
	}
	if err != nil {
		return nil, fmt.Errorf("cannot mark the approval as used: %w", err)
	}
	_ = os.Remove(s.signedFile(r)) // Only the mark counts.
	return approval, nil
}

// checkApproval fails with an [Invalid] unless text, the content of an approval's file, allows the request now.
func checkApproval(text string, r Request, signers Signers, now time.Time) (*audit.Approval, error) {
	var signed signedStatement
	if json.Unmarshal([]byte(text), &signed) != nil || signed.CheckVersion() != nil {
		return nil, errBadSignature
	}
	key, err := verify(signed.Signature, signed.Statement)
	if err != nil {
		return nil, errBadSignature
	}
	digest, expires, err := parseStatement(signed.Statement)
	if err != nil || digest != r.digest() {
		return nil, errBadSignature
	}
	signer := signers.NameOf(key, now)
	if signer == "" {
		return nil, errUnknownSigner
	}
	// An approval that lasted longer could outlast its spent mark, and serve again.
	if now.After(expires) || expires.Sub(now) > Longest {
		return nil, errExpired
	}
	return &audit.Approval{
		Signer:    signer,
		Key:       ssh.FingerprintSHA256(key),
		Statement: signed.Statement,
		Signature: signed.Signature,
	}, nil
}

func parseStatement(statement string) (digest string, expires time.Time, err error) {
	var expiresText, nonce string
	if _, err := fmt.Sscanf(statement, statementFormat, &digest, &expiresText, &nonce); err != nil {
		return "", time.Time{}, err
	}
	expires, err = time.Parse(time.RFC3339, expiresText)
	return digest, expires, err
}
