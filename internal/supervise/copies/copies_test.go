package copies

import (
	"os"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/gitindex"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
)

const secret = "dummy-4c5d6e7f8a9b"

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// maskedRule returns the rule for a new .env, in which the key SHOWN is revealed.
func maskedRule(t *testing.T) policy.Rule {
	t.Helper()
	path := hostfs.RealPath(t.TempDir()) + "/.env"
	write(t, path, "API_KEY="+secret+"\n")
	masking := &policy.Masking{Format: mask.Dotenv, Options: mask.Options{Revealed: []string{"SHOWN"}}}
	return remake(policy.Rule{Path: path, Access: policy.Replaced, Masking: masking}).Rule
}

func TestACopyIsMadeAgainAsItWasMadeFirst(t *testing.T) {
	rule := maskedRule(t)
	s := New([]policy.Rule{rule})
	if stale := s.Stale(); stale != nil {
		t.Errorf("stale at the start: %q", stale)
	}
	write(t, rule.Path, "OTHER_KEY="+secret+"\nSHOWN=wanted-1a2b3c\n")
	if stale := s.Stale(); !slices.Equal(stale, []string{rule.Path}) {
		t.Errorf("stale after a change: %q", stale)
	}
	c, _ := s.Remake(rule)
	if text := c.Rule.Content; strings.Contains(text, secret) || !strings.Contains(text, "SHOWN=wanted-1a2b3c") {
		t.Errorf("the new copy is %q", text)
	}
	s.SetShown(c)
	if stale := s.Stale(); stale != nil {
		t.Errorf("stale after the new copy: %q", stale)
	}

	// A command may still have the first copy.
	for _, text := range []string{rule.Content, c.Rule.Content} {
		for _, name := range gitindex.ObjectNames(text) {
			if found, _ := s.StoredAt("/x/objects/" + name[:2] + "/" + name[2:]); found.Path != rule.Path {
				t.Errorf("the object %s of %q is unknown", name, text)
			}
		}
	}
}

func TestDoubtClosesAFileUntilItCanBeMasked(t *testing.T) {
	rule := maskedRule(t)
	s := New([]policy.Rule{rule})
	write(t, rule.Path, strings.Repeat("A=1\n", mask.MaxSize))
	c, _ := s.Remake(rule)
	if c.Rule.Access != policy.Hidden || c.Rule.Content != "" || c.Rule.Masking != nil {
		t.Fatalf("a huge file is %v", c.Rule.Access)
	}
	s.SetShown(c)
	write(t, rule.Path, "PORT=1\n")
	c, _ = s.Remake(c.Rule)
	s.SetShown(c)
	if c.Rule.Content != "PORT=1\n" {
		t.Errorf("the copy is %q", c.Rule.Content)
	}
	if _, isCopy := s.Named(gitindex.ObjectNames("PORT=1\n")[0]); isCopy {
		t.Error("a copy without placeholders may not be stored")
	}
}

func TestAConfigIsMaskedOnceItHasACredential(t *testing.T) {
	rule := policy.Rule{Path: hostfs.RealPath(t.TempDir()) + "/config", Access: policy.ReadOnly, GitConfig: true}
	s := New([]policy.Rule{rule})
	write(t, rule.Path, "[remote \"a\"]\nurl = https://example.test/a\n")
	if _, isMasked := s.Remake(rule); isMasked {
		t.Error("a config without credentials is masked")
	}
	write(t, rule.Path, "[remote \"a\"]\nurl = https://dev:"+secret+"@example.test/a\n")
	c, isMasked := s.Remake(rule)
	if !isMasked || c.Rule.Access != policy.Replaced || strings.Contains(c.Rule.Content, secret) {
		t.Errorf("got %v, %+v", isMasked, c.Rule)
	}
}
