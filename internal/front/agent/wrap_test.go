package agent

import (
	"testing"

	"cordon/internal/base/shell"
	"cordon/test/fakehome"
)

func TestWrappingMovesAScriptToThisConversation(t *testing.T) {
	fakehome.InEnvironment(t)
	a := open(t, "codex")
	const prefix = "'/opt/my tools/cordon' hook codex run "
	for script, want := range map[string]string{
		"ls -l":                                 prefix + "mine 'ls -l'",
		a.wrap("other", a.wrap("third", "a b")): prefix + "mine 'a b'",
		prefix + "other ls; rm x":               prefix + "mine " + shell.QuotePortable(prefix+"other ls; rm x"),
	} {
		if got := a.wrap("mine", script); got != want {
			t.Errorf("%s gives %s", script, got)
		}
	}
}

func TestClaudeCodesWrapping(t *testing.T) {
	for _, c := range []struct{ script, issued, cwdFile string }{
		{
			`source s && eval 'echo '"'"'a'"'"'' < /dev/null && pwd -P >| /tmp/claude-1-cwd`,
			"echo 'a'", "/tmp/claude-1-cwd",
		},
		{`s && eval 'a && pwd -P >| /x/claude-1-cwd' && pwd -P >| '/t d/claude-2-cwd'`,
			"a && pwd -P >| /x/claude-1-cwd", "/t d/claude-2-cwd"},
		{"s && eval ls && pwd -P >| /home/dev/.bashrc", "ls", ""},
		{"s && eval ls && pwd -P >| claude-1-cwd", "ls", ""},
		{"s && eval ls", "s && eval ls", ""},
	} {
		if issued, cwdFile := Issued(c.script), cwdFileOf(c.script); issued != c.issued || cwdFile != c.cwdFile {
			t.Errorf("%s gives %q and %q", c.script, issued, cwdFile)
		}
	}
}
