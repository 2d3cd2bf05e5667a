package agent

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
)

// Copilot CLI takes a rewrite, and blocks when a hook fails, but for a timeout.
func copilot() adapter {
	return adapter{
		entries: func(a *Agent) []entry {
			own := handler{Type: "command", Bash: a.hookCommand(), TimeoutSec: hookTimeout}
			return []entry{{jsonfile.Path{"version"}, "1", formatEntry}, hook("preToolUse", own), hook("sessionEnd", own)}
		},
		effects: []string{
			"Copilot CLI's rules now see each command as `cordon hook copilot run …`, so those that allow or deny a program no longer match",
			"the hook approves nothing; a rule that allows cordon allows every command, confined",
		},
		events: map[string]hookEvent{"preToolUse": beforeTool, "sessionEnd": atEnd},
		rewrite: func(input arguments, remark string) string {
			return `{"modifiedArgs":` + input.String() + `,"additionalContext":` + jsonfile.Encode(remark) + "}"
		},
		refuse: func(reason string) string {
			return `{"permissionDecision":"deny","permissionDecisionReason":` + jsonfile.Encode(reason) + "}"
		},
		locate: func(a *Agent, c *conversation) {
			a.Set("TEMPORARY", os.TempDir())
			a.Set("PID", strconv.Itoa(c.Process.PID))
		},
		introduce: func(a *Agent, in *introduction) error {
			const variable = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"
			_, err := a.keep(".github/instructions/cordon.instructions.md", "---\napplyTo: \"**\"\n---\n"+in.notice)
			in.variables = []string{variable + "=" + strings.TrimPrefix(a.Getenv(variable)+","+a.links, ",")}
			// On its first start it writes this, and gives up if it cannot.
			if config := a.Getenv("AGENT_STATE") + "/config.json"; err == nil && !hostfs.Exists(config) {
				err = hostfs.Replace(config, []byte(`{"firstLaunchAt": `+jsonfile.Encode(time.Now().UTC())+"}\n"))
			}
			return err
		},
		check: func(in *inspection) {
			if len(in.installed) == 1 && in.installed[0].path != in.settingsFile("", "") && !copilotTrusts(in) {
				in.fail("trust", "Copilot CLI does not trust this folder, and so would skip its hooks", "start copilot here, and trust the folder")
			}
		},
	}
}

func copilotTrusts(in *inspection) bool {
	for _, layer := range in.layers {
		for _, list := range []jsonfile.Path{{"trustedFolders"}, {"trusted_folders"}} {
			if !hostfs.Within(layer.path, in.project) &&
				slices.ContainsFunc(layer.Keys(list), func(i string) bool { return hostfs.Within(in.dir, layer.Text(list.With(i))) }) {
				return true
			}
		}
	}
	return in.Getenv("COPILOT_ALLOW_ALL") == "true"
}
