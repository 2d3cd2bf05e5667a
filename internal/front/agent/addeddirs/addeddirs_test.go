package addeddirs

import (
	"strings"
	"testing"
)

func TestNamed(t *testing.T) {
	for _, c := range []struct{ agent, args, want string }{
		{"claude", "--add-dir /a ../b -p go", "/a /h/b"},
		{"claude", "--add-dir=~/a /b --add-dir /c/../d", "/h/a /d"},
		{"claude", "--system-prompt --add-dir /a", ""},
		{"claude", "--system-prompt=x --add-dir /a -- --add-dir /b", "/a"},
		{"claude", "--add-dir b /a -wname", "/a"},
		{"claude", "--add-dir= --add-dir", ""},
		{"codex", "exec --add-dir /a /prompt --add-dir=b", "/a /h/p/b"},
		{"codex", "--add-dir b --cd=/elsewhere", ""},
		{"copilot", "-p --add-dir=/a --add-dir /b", "/b"},
		{"gemini", "--include-directories /a,b query --add-dir /c", "/a /h/p/b"},
		{"opencode", "--add-dir /a", ""},
	} {
		if got := strings.Join(Named(c.agent, strings.Fields(c.args), "/h/p", "/h"), " "); got != c.want {
			t.Errorf("%s %s adds %q", c.agent, c.args, got)
		}
	}
}
