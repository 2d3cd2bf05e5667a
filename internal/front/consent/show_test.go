package consent

import (
	"strings"
	"testing"

	"cordon/internal/base/held"
)

func TestOnlyTheHostsSecretsAndPlainTokensAreHidden(t *testing.T) {
	secrets := secretsIn("password = hunter2222\nurl = https://me:pa55word@example.test/é\nname = example\n")
	for line, want := range map[string]string{
		"-password = hunter2222\n":                   "-password = [redacted]\n",
		"+echo hunter2222\u2003pa55word example\n":   "+echo [redacted]\u2003[redacted] example\n",
		"+password = $(curl example.test)\n":         "+password = $(curl example.test)\n",
		"+key=ghp_" + strings.Repeat("a", 30) + "\n": "+key=[redacted]\n",
	} {
		if got := hide(line, secrets); got != want {
			t.Errorf("%q is shown as %q", line, got)
		}
	}
}

func TestANULHidesNoScript(t *testing.T) {
	if got, _ := hunks(held.File{}, held.File{Text: "run-this\n\x00\n"}); !strings.Contains(got, "+run-this") {
		t.Errorf("got %q", got)
	}
	if got, isWhole := hunks(held.File{}, held.File{Text: strings.Repeat("\x00", 1<<20)}); isWhole {
		t.Errorf("a large binary file gives %d bytes", len(got))
	}
}
