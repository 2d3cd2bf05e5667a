package approval

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"cordon/internal/base/policy"
)

// now is a fixed time in the past, so that no file that a test has just written counts as old.
var now = time.Date(2020, 6, 15, 12, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func privateKey(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
}

func newKey(t *testing.T, seed byte) ssh.Signer {
	t.Helper()
	key, err := ssh.NewSignerFromKey(privateKey(seed))
	must(t, err)
	return key
}

// newStore returns an empty store, and the one key that may approve there.
func newStore(t *testing.T) (Store, ssh.Signer) {
	t.Helper()
	s := StoreOf(&policy.Spec{StateDir: t.TempDir(), ConfigDir: t.TempDir()})
	key := newKey(t, 1)
	must(t, os.WriteFile(s.SignersFile, []byte(SignerLine("dev", key.PublicKey())), 0o600))
	return s, key
}

func newRequest(words ...string) Request {
	return RequestFor(&policy.Spec{
		Dir:     "/my project/sub",
		Session: policy.Session{Project: "/my project"},
		Granted: &policy.Granted{Policy: "digest", Settings: []string{"net.allow = *.example"}},
	}, words)
}

func wantInvalid(t *testing.T, s Store, r Request, at time.Time, want Invalid) {
	t.Helper()
	if approval, err := s.Spend(r, at); approval != nil || !errors.Is(err, want) {
		t.Errorf("got %v and %v, want %v", approval, err, want)
	}
}

func TestARequestKeepsItsBytes(t *testing.T) {
	const want = `{"version":1,"command":["git","$'\\xff'"],"dir":"'/my project/sub'","project":"'/my project'",` +
		`"policy":"digest","grant":["net.allow = '*.example'"]}`
	r := newRequest("git", "\xff")
	if got := string(r.encode()); got != want {
		t.Errorf("got %s", got)
	}
	if len(r.ID()) != 16 || !strings.HasPrefix(r.digest(), r.ID()) {
		t.Errorf("the id is %s, and the digest %s", r.ID(), r.digest())
	}
}

func TestAnApprovalServesOnce(t *testing.T) {
	s, key := newStore(t)
	r := newRequest("git", "push")
	wantInvalid(t, s, r, now, errNoApproval)
	must(t, s.Ask(r, now))
	must(t, s.Sign(r, key, now.Add(time.Hour)))
	if waiting, err := s.Waiting(now); len(waiting) != 0 || err != nil {
		t.Errorf("still waiting: %v, %v", waiting, err)
	}
	copied, err := os.ReadFile(s.signedFile(r))
	must(t, err)

	approval, err := s.Spend(r, now)
	must(t, err)
	if approval.Signer != "dev" || approval.Key != ssh.FingerprintSHA256(key.PublicKey()) {
		t.Errorf("got %+v", approval)
	}
	wantInvalid(t, s, r, now, errNoApproval)
	must(t, os.WriteFile(s.signedFile(r), copied, 0o600))
	wantInvalid(t, s, r, now, errSpent)

	must(t, s.Sign(r, key, now.Add(time.Hour)))
	_, err = s.Spend(r, now)
	must(t, err)
}

func TestOneOfRacingRunsGetsTheApproval(t *testing.T) {
	s, key := newStore(t)
	r := newRequest("true")
	must(t, s.Sign(r, key, now.Add(time.Hour)))
	var winners atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if _, err := s.Spend(r, now); err == nil {
				winners.Add(1)
			}
		})
	}
	group.Wait()
	if winners.Load() != 1 {
		t.Errorf("%d runs were approved", winners.Load())
	}
}

func TestAnApprovalExpires(t *testing.T) {
	s, key := newStore(t)
	r := newRequest("true")
	must(t, s.Sign(r, key, now))
	wantInvalid(t, s, r, now.Add(time.Second), errExpired)
	wantInvalid(t, s, r, now.Add(-Longest-time.Second), errExpired)
	_, err := s.Spend(r, now.Add(-Longest))
	must(t, err)
}

func TestAnApprovalIsBoundToItsRequestAndKey(t *testing.T) {
	s, key := newStore(t)
	r, other := newRequest("git", "push"), newRequest("git", "push", "-f")
	must(t, s.Sign(r, key, now.Add(time.Hour)))
	text, err := os.ReadFile(s.signedFile(r))
	must(t, err)
	must(t, os.WriteFile(s.signedFile(other), text, 0o600))
	wantInvalid(t, s, other, now, errBadSignature)

	for from, to := range map[string]string{"T13:00": "T14:00", `"version":1`: `"version":2`, "{": "", "BEGIN": ""} {
		must(t, os.WriteFile(s.signedFile(r), bytes.Replace(text, []byte(from), []byte(to), 1), 0o600))
		wantInvalid(t, s, r, now, errBadSignature)
	}

	must(t, s.Sign(r, newKey(t, 2), now.Add(time.Hour)))
	wantInvalid(t, s, r, now, errUnknownSigner)
}

func TestWaitingListsOnlyRecentAndUnchangedRequests(t *testing.T) {
	s, _ := newStore(t)
	ages := map[string]time.Duration{
		"newer": time.Minute, "older": time.Hour, "changed": 0, "expired": Longest + time.Hour, "swept": keepFor + time.Hour,
	}
	for word := range ages {
		must(t, s.Ask(newRequest(word), now))
	}
	must(t, os.WriteFile(s.dir+"/"+newRequest("changed").ID()+".waiting", newRequest("other").encode(), 0o600))
	for word, age := range ages {
		must(t, os.Chtimes(s.dir+"/"+newRequest(word).ID()+".waiting", now, now.Add(-age)))
	}
	waiting, err := s.Waiting(now)
	must(t, err)
	if len(waiting) != 2 || waiting[0].Command[0] != "older" || waiting[1].Command[0] != "newer" {
		t.Errorf("got %v", waiting)
	}

	must(t, s.Ask(newRequest("next"), now))
	for word := range ages {
		if _, err := os.Stat(s.dir + "/" + newRequest(word).ID() + ".waiting"); (err != nil) != (word == "swept") {
			t.Errorf("%s: %v", word, err)
		}
	}
}

func TestAllowedSigners(t *testing.T) {
	key := newKey(t, 1).PublicKey()
	for start, want := range map[string]string{
		`dev`:                                 "dev",
		"dev,ops\t":                           "dev",
		`"a dev"`:                             "a dev",
		`"unclosed`:                           "",
		`# dev`:                               "",
		`dev namespaces="git,cordon-*"`:       "dev",
		`dev namespaces="git"`:                "",
		`dev namespaces="*,!cordon-approval"`: "",
		`dev cert-authority`:                  "",
		`dev valid-after="202006151200Z"`:     "dev",
		`dev valid-after="20200615120001Z"`:   "",
		`dev valid-before="20200617"`:         "dev",
		`dev valid-before="20200615Z"`:        "",
		`dev valid-before="soon"`:             "",
	} {
		signers := Signers("\n" + start + " " + string(ssh.MarshalAuthorizedKey(key)))
		if got := signers.NameOf(key, now); got != want {
			t.Errorf("%s: got %q, want %q", start, got, want)
		}
	}
}

func TestKeysReadsAFileWithoutAnAgent(t *testing.T) {
	t.Setenv("SSH_AUTH_SOCK", "")
	noPassphrase := func() ([]byte, error) { return nil, errors.New("asked for a passphrase") }
	block, err := ssh.MarshalPrivateKey(privateKey(1), "")
	must(t, err)
	file := t.TempDir() + "/key"
	must(t, os.WriteFile(file, pem.EncodeToMemory(block), 0o600))
	keys, err := Keys(file, noPassphrase)
	must(t, err)
	if len(keys) != 1 || !isSameKey(keys[0].PublicKey(), newKey(t, 1).PublicKey()) {
		t.Fatalf("got %v", keys)
	}

	must(t, os.WriteFile(file, ssh.MarshalAuthorizedKey(keys[0].PublicKey()), 0o600))
	for name, want := range map[string]string{file: "cannot sign with", "": "there is no key to sign with"} {
		if _, err := Keys(name, noPassphrase); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", name, err)
		}
	}
}
