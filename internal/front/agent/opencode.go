package agent

import (
	"os"
	"strings"

	"cordon/internal/base/jsonfile"
	"cordon/internal/front/agent/filetools"
	"cordon/internal/resolve/loader"
	"cordon/policies"
)

// opencodeAdapter makes cordon-shell the shell of opencode. opencode has no hooks, so a plugin calls cordon's hook:
// see policies/agents/opencode.js.
func opencodeAdapter() adapter {
	return adapter{
		events:       map[string]hookEvent{"tool": beforeTool, "after": afterTool, "end": conversationEnd},
		showLine:     func(answer, line string) string { return withMember(answer, "line", line) },
		remarkAnswer: func(_, remark string) string { return withMember("", "remark", remark) },
		rewriteAnswer: func(input filetools.Arguments, _ string) string {
			return `{"input":` + input.String() + "}"
		},
		refuseAnswer: func(reason string) string { return `{"refusal":` + jsonfile.Encode(reason) + "}" },
		usesCordonShell: func(a *Agent, p *payload) bool {
			// opencode falls back to another shell if the one in its settings does not exist.
			_, err := os.Stat(p.OpencodeShell)
			return OfShell(p.OpencodeShell) == a.Name && err == nil
		},
		configuredAPIs: opencodeAPIs,
		prepareLaunch:  prepareOpencodeLaunch,
	}
}

// prepareOpencodeLaunch adds to the settings that opencode reads from its environment.
func prepareOpencodeLaunch(a *Agent, l *launch) error {
	const variable = "OPENCODE_CONFIG_CONTENT"
	noticeFile, err := a.provideFile("AGENTS.md", policies.AgentNotice)
	if err != nil {
		return err
	}
	config, err := jsonfile.Parse(a.Getenv(variable))
	if err != nil {
		return nil //nolint:nilerr // opencode reports what is wrong with the variable.
	}
	if instructions := (jsonfile.Path{"instructions"}); config.Get(instructions) == "" {
		if err := config.Set(instructions, jsonfile.Encode([]string{noticeFile})); err != nil {
			return err
		}
	}
	// Without mounts, the directory of opencode's snapshots gets no overlay, and is read-only.
	if !l.hasMounts() {
		if err := config.Set(jsonfile.Path{"snapshot"}, "false"); err != nil {
			return err
		}
	}
	l.variables = []string{variable + "=" + config.Get(nil)}
	return nil
}

// opencodeAPIs returns the providers in the user's settings that cordon knows, or that have a base URL.
func opencodeAPIs(a *Agent) (apis []loader.API) {
	for _, path := range a.Expand(a.Data.Config.User) {
		config, err := ReadJSON(path)
		if err != nil {
			continue // opencode reports what is wrong with the file.
		}
		for _, name := range config.Keys(jsonfile.Path{"provider"}) {
			options := jsonfile.Path{"provider", name, "options"}
			api := a.knownAPI(name, config.Text(options.With("baseURL")))
			if variable, isReference := opencodeVariable(api.Base); isReference {
				api.Base = a.Getenv(variable)
			}
			if variable, isReference := opencodeVariable(config.Text(options.With("apiKey"))); isReference {
				api.Keys = a.thoseSet(variable)
			}
			if api.Base != "" || len(api.Hosts) > 0 {
				apis = append(apis, api)
			}
		}
	}
	return apis
}

// opencodeVariable returns NAME if a setting is "{env:NAME}".
func opencodeVariable(setting string) (name string, isReference bool) {
	name, isReference = strings.CutPrefix(setting, "{env:")
	return strings.TrimSuffix(name, "}"), isReference
}
