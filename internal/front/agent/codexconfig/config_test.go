package codexconfig

import (
	"strings"
	"testing"

	"cordon/internal/base/jsonfile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, text string) *Config {
	t.Helper()
	config, err := Parse(text)
	must(t, err)
	return config
}

func wantText(t *testing.T, config *Config, want string) {
	t.Helper()
	if config.String() != want {
		t.Errorf("got %q, want %q", config, want)
	}
}

var samples = []string{
	"", "\n", "# only a comment", "model = 'm'", "[tui]\nx = 1\n\n\n", "\ufeffmodel = 'm'\r\n", "\ufeff",
	"#:schema https://example.com/s.json\nmodel = 'm'\n",
	"\"sandbox_mode\" = '''read-only''' # why\n",
	"notes = '''\nsandbox_mode = \"x\"\n'''\n\tsandbox_mode = \"read-only\"\n[p]\nsandbox_mode = \"y\"\n",
	"[p]\nsandbox_mode = \"danger-full-access\"\n",
	"sandbox_mode = \"danger-full-access\"\ndefault_permissions = ':workspace' # why\n",
	"[mcp_servers.mine]\ncommand = 'x'\n# last\n",
}

func TestEditsAreUndoneExactly(t *testing.T) {
	for _, text := range samples {
		config := parse(t, text)
		must(t, config.AddServer("new", `{"command":"/a \"b\"\\é","args":["x"],"required":true}`))
		former, err := config.SwitchSandboxOff()
		must(t, err)
		keepsSchemaFirst := strings.HasPrefix(config.String(), schemaMark) == strings.HasPrefix(text, schemaMark)
		if !parse(t, config.String()).HasNoSandbox() || !keepsSchemaFirst {
			t.Errorf("%q has become %q", text, config)
		}
		must(t, config.RestoreSandbox(former))
		must(t, config.RemoveServer("new"))
		wantText(t, config, text)
	}
}

func TestTheUsersLaterEditsStay(t *testing.T) {
	config := parse(t, "a = 1\nsandbox_mode = 'danger-full-access' # mine\n\n[mcp_servers.new]\nenabled = false\n\n"+
		"[mcp_servers.new.env]\nA = 'b'\n\n# about the next\n[tui]\n")
	must(t, config.RestoreSandbox(Setting{Key: modeKey}))
	must(t, config.RemoveServer("new"))
	wantText(t, config, "a = 1\n# mine\n\n# about the next\n[tui]\n")
}

func TestAnEditThatWouldChangeMoreIsRefused(t *testing.T) {
	const text = "sandbox_mode = 1\nmcp_servers = {new = {command = 'x'}}\n"
	config := parse(t, text)
	_, err := config.SwitchSandboxOff()
	if err == nil || config.RemoveServer("new") == nil || config.AddServer("other", `{"command":"y"}`) == nil {
		t.Error("an edit has succeeded")
	}
	wantText(t, config, text)
}

func TestTrustIsGivenAndTakenBack(t *testing.T) {
	hooks := func(text string, own ...jsonfile.Path) Hooks {
		file, err := jsonfile.Parse(text)
		must(t, err)
		return Hooks{File: file, Path: "/h/hooks.json", Events: []string{"PreToolUse"}, Own: own}
	}
	own := jsonfile.Path{"hooks", "PreToolUse", "0", "hooks", "0"}
	const added = `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"c"}]}]}}`
	if parse(t, "[hooks]\nstate = {}\n").Trust(hooks("{}"), hooks(added, own)) == nil {
		t.Error("a table in braces is extended")
	}
	for _, text := range samples {
		config := parse(t, text)
		must(t, config.Trust(hooks("{}"), hooks(added, own)))
		if !strings.Contains(config.String(), `"/h/hooks.json:pre_tool_use:0:0"`) {
			t.Errorf("%q has become %q", text, config)
		}
		if len(config.Untrusted(hooks(strings.Replace(added, `"c"`, `"d"`, 1), own))) != 1 {
			t.Error("a changed hook is trusted")
		}
		must(t, config.Trust(hooks(added, own), hooks("{}")))
		wantText(t, config, text)
	}
}
