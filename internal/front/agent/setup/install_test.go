package setup

import (
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/internal/front/agent"
	"cordon/test/fakehome"
)

// failures returns the subjects of the checks that "agent status" fails.
func failures(a *Agent) (subjects []string) {
	for _, finding := range a.Inspect(a.Home+"/project", a.Home+"/project").Findings {
		if finding.Severity == Failed {
			subjects = append(subjects, finding.Subject)
		}
	}
	return subjects
}

func add(t *testing.T, a *Agent) Report {
	t.Helper()
	report, err := a.Add("", Choices{})
	must(t, err)
	return report
}

func remove(t *testing.T, a *Agent) {
	t.Helper()
	_, err := a.Remove("")
	must(t, err)
}

func TestAddIsUndoneByRemove(t *testing.T) {
	// These two need a step of the user's as well.
	remaining := map[string][]string{"codex": {"sandbox"}, "gemini": {"trust"}}
	for _, name := range agent.Names {
		t.Run(name, func(t *testing.T) {
			fakehome.InEnvironment(t)
			a := open(t, name)
			if len(add(t, a).Changed) == 0 || len(add(t, a).Changed) != 0 {
				t.Error("the first add must change a file, and the second none")
			}
			if got := failures(a); !slices.Equal(got, remaining[name]) {
				t.Errorf("the status fails at %q", got)
			}
			settings := a.UserSettingsPath()
			remove(t, a)
			if hostfs.Exists(settings) || !slices.Equal(failures(a), []string{"config"}) {
				t.Errorf("%s is left", settings)
			}
		})
	}
}

func TestTheUsersSettingsSurvive(t *testing.T) {
	for name, text := range map[string]string{
		"claude":   "{\n  // mine\n  \"hooks\": {\"PreToolUse\": [{\"hooks\": [{\"command\": \"lint\"}]}]}\n}\n",
		"opencode": "{\n  \"shell\": \"/bin/fish\"\n}\n",
		"cursor":   "{\n  \"version\": 1,\n  \"hooks\": {}\n}\n",
	} {
		fakehome.InEnvironment(t)
		a := open(t, name)
		write(t, a.UserSettingsPath(), text)
		add(t, a)
		if got := failures(a); got != nil {
			t.Errorf("%s: the status fails at %q", name, got)
		}
		remove(t, a)
		if got := read(t, a.UserSettingsPath()); got != text {
			t.Errorf("%s: the settings are now %s", name, got)
		}
	}
}

func TestAddAfterTheBinaryHasMoved(t *testing.T) {
	fakehome.InEnvironment(t)
	a := open(t, "claude")
	add(t, a)
	a.Binary = "/usr/bin/cordon"
	if got := failures(a); !slices.Equal(got, []string{"config", "binary"}) {
		t.Errorf("the status fails at %q", got)
	}
	add(t, a)
	text := read(t, a.UserSettingsPath())
	hooks := strings.Count(text, " hook claude")
	if strings.Contains(text, "my tools") || hooks == 0 || strings.Count(text, "/usr/bin/cordon hook") != hooks {
		t.Errorf("the settings are %s", text)
	}
}

func TestSettingsThatCannotBeEditedAreLeftAlone(t *testing.T) {
	fakehome.InEnvironment(t)
	a := open(t, "claude")
	for _, text := range []string{`{"env": {"CLAUDE_CODE_SHELL_PREFIX": "/bin/mine"}}`, `{"env": `} {
		write(t, a.UserSettingsPath(), text)
		_, err := a.Add("", Choices{})
		wantError(t, err, "~/.claude/settings.json is left alone")
		if got := read(t, a.UserSettingsPath()); got != text {
			t.Errorf("the settings are now %s", got)
		}
	}
}

func TestStatusFollowsThePrecedenceOfSettings(t *testing.T) {
	home := fakehome.InEnvironment(t)
	a := open(t, "claude")
	add(t, a)
	write(t, home+"/project/.claude/settings.json", `{"disableAllHooks": true, "env": {"CLAUDE_CODE_SHELL_PREFIX": "x"}}`)
	if got := failures(a); !slices.Equal(got, []string{"hooks", "shell"}) {
		t.Errorf("the status fails at %q", got)
	}
	write(t, home+"/project/.claude/settings.local.json", `{"disableAllHooks": false}`)
	if got := failures(a); !slices.Equal(got, []string{"shell"}) {
		t.Errorf("the status fails at %q", got)
	}
}

func TestTrustInAUsersCodexHookFollowsIt(t *testing.T) {
	fakehome.InEnvironment(t)
	a := open(t, "codex")
	const start = "sandbox_mode = \"danger-full-access\" # mine\n"
	write(t, a.CodexConfigPath(), start)
	add(t, a)
	if got := failures(a); got != nil {
		t.Errorf("the status fails at %q", got)
	}

	hooks, err := agent.ReadJSON(a.UserSettingsPath())
	must(t, err)
	must(t, hooks.Set([]string{"hooks", "PreToolUse", "1"}, `{"hooks":[{"command":"lint"}]}`))
	write(t, a.UserSettingsPath(), hooks.String())
	table := func(group string) string {
		return "\n[hooks.state.\"" + a.UserSettingsPath() + ":pre_tool_use:" + group + ":0\"]\ntrusted_hash = \"mine\"\n"
	}
	write(t, a.CodexConfigPath(), read(t, a.CodexConfigPath())+table("1"))

	remove(t, a)
	if got := read(t, a.CodexConfigPath()); got != start+table("0") {
		t.Errorf("config.toml is now %q", got)
	}
}
