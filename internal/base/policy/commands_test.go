package policy

import (
	"strings"
	"testing"
)

func TestMatchesCommand(t *testing.T) {
	for _, c := range []struct {
		pattern, line string
		want          bool
	}{
		{"git push", "/usr/bin/git push", true},
		{"/bin/git push", "git push", true},
		{"git push", "git push origin", false},
		{"git push *", "git push", true},
		{"git * push *", "git -C push push origin", true},
		{"git * --force", "git push --force origin", false},
		{"rm -r*", "rm -rf", true},
		{"rm -r*", "rm -r -f", false},
		{"cat a", "cat dir/a", false},
		{"*", "", true},
	} {
		if MatchesCommand(c.pattern, strings.Fields(c.line)) != c.want {
			t.Errorf("%+v does not hold", c)
		}
	}
}

func TestCommandsDecide(t *testing.T) {
	usersList, projectsList := Origin{Source: "user", Line: 1}, Origin{Source: "project", Line: 1}
	denial, approval := CommandRule{Pattern: "* --force"}, CommandRule{Pattern: "* push *"}
	commands := Commands{
		Allow: []CommandList{
			{Patterns: []string{"git *", "make *"}, Origin: usersList},
			{Patterns: []string{"git *", "curl *"}, Origin: projectsList},
		},
		Deny:      []CommandRule{denial},
		Approvals: []CommandRule{approval},
	}
	for _, c := range []struct {
		line           string
		isShellBuiltin bool
		want           CommandVerdict
	}{
		{"git status", false, CommandVerdict{}},
		{"make", false, CommandVerdict{CommandRule: CommandRule{Origin: projectsList}}},
		{"curl", false, CommandVerdict{CommandRule: CommandRule{Origin: usersList}}},
		{"git push", false, CommandVerdict{CommandRule: approval, NeedsApproval: true}},
		{"git push --force", false, CommandVerdict{CommandRule: denial}},
		{"docker push", false, CommandVerdict{CommandRule: CommandRule{Origin: usersList}}},
		{"cd src", true, CommandVerdict{}},
		{"cd --force", true, CommandVerdict{CommandRule: denial}},
	} {
		got := commands.Decide(strings.Fields(c.line), c.isShellBuiltin)
		if got != c.want || got.Allowed() != (c.want == CommandVerdict{}) {
			t.Errorf("%s: got %+v, want %+v", c.line, got, c.want)
		}
	}
}
