package admission

import (
	"errors"
	"os"
	"strings"
	"testing"

	"cordon/internal/base/event"
	"cordon/internal/resolve/loader"
)

func TestAScriptIsHeldToTheRules(t *testing.T) {
	home := t.TempDir()
	rules := "[commands]\ndeny = [\"rm *\"]\n[[approval]]\ncommand = \"git push *\"\n"
	err := errors.Join(os.Mkdir(home+"/project", 0o700), os.WriteFile(home+"/rules.toml", []byte(rules), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	request := loader.Request{Dir: home + "/project", Environ: []string{"HOME=" + home}, Policy: home + "/rules.toml"}
	spec, err := loader.Load(request)
	if err != nil {
		t.Fatal(err)
	}

	for script, want := range map[string]struct {
		reason event.Reason
		hint   string
	}{
		"ls | wc":             {},
		"ls; rm x":            {event.ReasonDenied, deniedHint},
		"ls; git push origin": {event.ReasonApproval, runAloneHint},
		"git push origin":     {event.ReasonApproval, "cordon approve "},
	} {
		_, err := Caller{Request: request, IsScript: true}.Admit(spec, []string{"bash", "-c", script})
		got := &Refusal{}
		if err != nil && !errors.As(err, &got) || got.Reason != want.reason || !strings.Contains(got.Hint, want.hint) {
			t.Errorf("%s: got %v, %q", script, err, got.Hint)
		}
	}
}
