package setup

import (
	"regexp"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/jsonfile"
	"cordon/internal/front/agent"
	"cordon/internal/front/agent/claudeconfig"
)

// checkAnsweringHooks warns of the hooks that the agent lets answer a question which is meant for the user.
// Gemini CLI, opencode and Cursor have no such event.
func (in *inspection) checkAnsweringHooks() {
	for _, file := range in.filesWithHooks() {
		for _, event := range []string{"Elicitation", "ElicitationResult"} {
			if in.Name == claudeName && slices.ContainsFunc(matchersOf(file.File, event), selectsAskServer) {
				in.warn("answers",
					in.Short(file.path)+" has an "+event+" hook, which could answer cordon's questions for you",
					"remove it, or give it a matcher that leaves out the server "+agent.AskServerName)
			}
		}
		for _, event := range []string{"PermissionRequest", "permissionRequest"} {
			if len(matchersOf(file.File, event)) > 0 {
				in.warn("answers", in.Short(file.path)+" has a "+event+" hook, which could answer "+in.Title()+
					"'s prompts for you", "check what it allows")
			}
		}
	}
}

// filesWithHooks returns the files in which the agent looks for hooks. It skips those that cannot be parsed, as the
// agent does.
func (in *inspection) filesWithHooks() (files []settingsFile) {
	var inState, inProject []string
	switch in.Name {
	case claudeName:
		search := claudeconfig.Search{
			Scripts: &in.Data.Scripts, Start: in.dir, StateDir: in.OwnDir(), Home: in.Home, Getenv: in.Getenv,
		}
		for _, source := range search.Installed() {
			if file, err := source.Parse(); err == nil {
				files = append(files, settingsFile{file, source.Path})
			}
		}
		return files
	case codexName:
		inState = []string{"hooks.json", "plugins/cache/*/*/*/hooks/hooks.json"}
		inProject = []string{".codex/hooks.json"}
	case "copilot":
		inState = []string{"hooks/*.json", "installed-plugins/*/*/hooks.json", "installed-plugins/*/*/hooks/hooks.json"}
		inProject = []string{".github/hooks/*.json"}
	default:
		return nil
	}
	for _, path := range slices.Concat(hostfs.Glob(in.OwnDir(), inState...), hostfs.Glob(in.project, inProject...)) {
		if file, err := agent.ReadJSON(path); err == nil {
			files = append(files, settingsFile{file, path})
		}
	}
	return append(files, in.layers...)
}

// matchersOf returns the matcher of each group of hooks that a file declares for an event, at any depth.
func matchersOf(file *jsonfile.File, event string) (matchers []string) {
	for _, text := range file.ObjectsWith(nil, event) {
		events, err := jsonfile.Parse(text)
		if err != nil {
			continue
		}
		for _, group := range events.Keys(jsonfile.Path{event}) {
			matchers = append(matchers, events.Text(jsonfile.Path{event, group, "matcher"}))
		}
	}
	return matchers
}

// selectsAskServer is false only if a matcher, which is a list or a regular expression, cannot select that server.
func selectsAskServer(matcher string) bool {
	matches, err := regexp.MatchString(matcher, agent.AskServerName)
	return matches || err != nil || strings.Contains(matcher, agent.AskServerName)
}
