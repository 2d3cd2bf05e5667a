package agent

import (
	"os"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/policy"
	"cordon/internal/front/agent/conversations"
	"cordon/test/fakehome"
)

// storeConversation stores the conversation "one" in the project, whose agent is the test's own process.
// Unlike openConversation it does not probe the machine for its tier.
func storeConversation(t *testing.T, a *Agent) *conversation {
	t.Helper()
	must(t, os.MkdirAll(a.Home+"/project/sub", 0o700))
	c, err := a.newConversation("one", a.Home+"/project/sub")
	must(t, err)
	c.Tier = policy.TierFull
	c.Process = conversations.ProcessOf(os.Getpid())
	must(t, c.Save())
	return c
}

func TestAConversationStaysInItsProject(t *testing.T) {
	home := fakehome.InEnvironment(t)
	a := open(t, "codex")
	c := storeConversation(t, a)
	for _, path := range []string{"/a\nb", "/c", "/c"} {
		must(t, c.Protect(path))
	}
	if text := read(t, c.File()); !strings.HasPrefix(text, `{"version":1,"agent":"codex","id":"one","start":`) {
		t.Errorf("the file holds %s", text)
	}

	c, err := a.openConversation("one", "/elsewhere", "")
	must(t, err)
	if c.Start != home+"/project/sub" || c.Project != home+"/project" {
		t.Errorf("it began in %s, in the project %s", c.Start, c.Project)
	}
	if !slices.Equal(c.Protected, []string{"/a\nb", "/c"}) {
		t.Errorf("it protects %q", c.Protected)
	}
	command, err := a.Rewritten("one", "ls")
	must(t, err)
	if command.Request.From != c.Project || command.script() != "ls" || command.Labels["conversation"] != "one" {
		t.Errorf("got %+v", command)
	}
}

func TestAnUnknownOrDamagedConversationIsAnError(t *testing.T) {
	fakehome.InEnvironment(t)
	a := open(t, "codex")
	_, err := a.Rewritten("one", "ls")
	wantError(t, err, "cannot tell in which project")
	_, err = a.openConversation("one", "", "")
	wantError(t, err, "cannot tell in which project")

	file := storeConversation(t, a).File()
	for text, want := range map[string]string{`{"version":2}`: "version 2", "": "EOF", `{"version":1} "/a`: "EOF"} {
		write(t, file, text)
		_, err = a.Rewritten("one", "ls")
		wantError(t, err, want)
	}
}

func TestSafeIDs(t *testing.T) {
	for id, want := range map[string]bool{
		"0f-A_b.c:d": true, "": true, "..": false, "a/b": false, "a b": false, strings.Repeat("a", 101): false,
	} {
		if isSafeID(id) != want {
			t.Errorf("%q gives %v", id, !want)
		}
	}
}
