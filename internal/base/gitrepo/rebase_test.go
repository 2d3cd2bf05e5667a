package gitrepo

import (
	"strings"
	"testing"
)

const listPath = "/a/.git/rebase-merge/git-rebase-todo"

func TestStepsThatRunAProgramAreDisabledAndRestored(t *testing.T) {
	const written = "pick 1 exec\nexec mine\n \tx\ta\r\nexec mine\n# exec b\nexec c"
	for mark, settings := range map[string][]Entry{
		commentMark: nil, shellMark: {{Section: "core", Name: "commentchar", Value: ";"}},
	} {
		text, disabled := DisableSteps(listPath, "exec mine\n", written, func() []Entry { return settings })
		want := strings.ReplaceAll("pick 1 exec\nexec mine\n@ \tx\ta\r\n@exec mine\n# exec b\n@exec c", "@", mark)
		if text != want || len(disabled) != 3 {
			t.Errorf("got %q and %q", text, disabled)
		}
		if restored, _ := EnableSteps(text); restored != written {
			t.Errorf("restored %q", restored)
		}
		if again, _ := DisableSteps(listPath, "exec mine\n", text, nil); again != text {
			t.Errorf("disabled twice: %q", again)
		}
	}
}

func TestAsksForExec(t *testing.T) {
	for line, want := range map[string]bool{
		"git rebase -x make": true, "git -C a rebase -ixmake": true, "git rebase --exe=make": true,
		"git rebase -i main": false, "git rebase -Xours x": false, "git rebase --empty=drop": false, "mkdir -x": false,
	} {
		if AsksForExec(strings.Fields(line)) != want {
			t.Errorf("%s: want %v", line, want)
		}
	}
}

func TestOnlyTheStockHookIsThatOfLFS(t *testing.T) {
	hook := func(report string) string {
		return "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { " + report + "; exit 2; }\ngit lfs pre-push \"$@\"\n"
	}
	for report, want := range map[string]bool{
		`echo >&2 "\nno 'git-lfs'\n"`: true, `printf >&2 "\n%s\n\n" "missing"`: true,
		`echo >&2 "$(id)"`: false, `echo >&2 ""; id; echo ""`: false, "echo >&2 \"`id`\"": false, `echo >&2 "\"`: false,
	} {
		if IsLFSHook("pre-push", hook(report)) != want || IsLFSHook("post-merge", hook(report)) {
			t.Errorf("%s: want %v", report, want)
		}
	}
}
