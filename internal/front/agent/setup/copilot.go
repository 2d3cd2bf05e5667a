package setup

import (
	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
)

func copilotAdapter() adapter {
	return adapter{
		entries: func(a *Agent) []entry {
			hook := handler{Type: "command", Bash: a.HookCommand(), TimeoutSec: hookTimeoutSeconds}
			return []entry{
				versionEntry(), newHookEntry("preToolUse", hook), newHookEntry("sessionEnd", hook),
				optional(newHookEntry("postToolUse", hook)), optional(newHookEntry("userPromptSubmitted", hook)),
			}
		},
		addNotes: []string{
			"Copilot CLI's rules now see each command as `cordon hook copilot run …`, " +
				"so those that allow or deny a program no longer match",
			"the hook approves nothing; a rule that allows cordon allows every command, confined",
		},
		inspect: inspectCopilot,
	}
}

// inspectCopilot checks the trust in the directory, which a project's hooks need and the user's own do not.
func inspectCopilot(in *inspection) {
	isOnlyInProject := len(in.installed) == 1 && in.installed[0].path != in.UserSettingsPath()
	if isOnlyInProject && !copilotTrustsDir(in) {
		in.fail("trust", "Copilot CLI does not trust this folder, and so would skip its hooks",
			"start copilot here, and trust the folder")
	}
}

func copilotTrustsDir(in *inspection) bool {
	for _, layer := range in.layers {
		if hostfs.Within(layer.path, in.project) {
			continue // A project cannot declare itself trusted.
		}
		for _, list := range []jsonfile.Path{{"trustedFolders"}, {"trusted_folders"}} {
			for _, index := range layer.Keys(list) {
				if hostfs.Within(in.dir, layer.Text(list.With(index))) {
					return true
				}
			}
		}
	}
	return in.Getenv("COPILOT_ALLOW_ALL") == "true"
}
