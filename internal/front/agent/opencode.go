package agent

import (
	"errors"
	"os"
	"slices"
	"strings"

	"cordon/internal/base/jsonfile"
	"cordon/internal/base/store"
	"cordon/internal/front/agent/filetools"
	"cordon/internal/resolve/loader"
	"cordon/policies"
)

// opencodeAdapter makes cordon-shell the shell of opencode. opencode has no hooks, so a plugin calls cordon's hook:
// see policies/agents/opencode.js.
func opencodeAdapter() adapter {
	return adapter{
		entries: func(a *Agent) []entry {
			return []entry{{kind: shellEntry, path: jsonfile.Path{"shell"}, value: jsonfile.Encode(a.shellLink())}}
		},
		otherChanges: updateOpencodePlugin,
		inspect:      inspectOpencode,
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

// opencodePlugin returns the plugin's source, with the path of this binary filled in.
func (a *Agent) opencodePlugin() string {
	return strings.Replace(policies.OpencodePlugin, "= CORDON\n", "= "+jsonfile.Encode(a.binary)+"\n", 1)
}

// opencodePluginPath returns where the plugin goes: in a project or, if project is "", among the user's settings.
func (a *Agent) opencodePluginPath(project string) string {
	if project == "" {
		return a.choosePath("", a.Data.Config.UserPlugin)
	}
	return a.choosePath(project, a.Data.Config.ProjectPlugin)
}

// updateOpencodePlugin returns the change that writes or removes the plugin.
// It does not touch a file of that name that lacks the plugin's first line.
func updateOpencodePlugin(in *installation) ([]fileChange, error) {
	path, plugin := in.opencodePluginPath(in.project), in.opencodePlugin()
	present, err := readText(path)
	if err != nil {
		return nil, in.leftAloneError(path, err)
	}
	firstLine, _, _ := strings.Cut(plugin, "\n")
	if present != "" && !strings.HasPrefix(present, firstLine) {
		return nil, in.leftAloneError(path, errors.New("it is not cordon's"))
	}
	if !in.isAdding {
		plugin = ""
	}
	return []fileChange{{path, plugin}}, nil
}

// isPluginWithoutToasts recognises the plugin of cordon's first release, which checks every tool call too.
func (a *Agent) isPluginWithoutToasts(text string) bool {
	const hash = "83bfce6aecd0145be186197da1e13fcc"
	template := strings.Replace(text, "= "+jsonfile.Encode(a.binary)+"\n", "= CORDON\n", 1)
	return template != text && store.LongName(template) == hash
}

func inspectOpencode(in *inspection) {
	paths := []string{in.opencodePluginPath(""), in.opencodePluginPath(in.project)}
	found := slices.IndexFunc(paths, func(path string) bool {
		present, err := readText(path)
		return err == nil && (present == in.opencodePlugin() || in.isPluginWithoutToasts(present))
	})
	if found >= 0 {
		in.pass("plugin", in.short(paths[found]))
	} else {
		in.fail("plugin", "cordon's plugin is missing or changed, so file tools are not checked", in.addRemedy(false))
	}
	if in.Getenv("OPENCODE_PURE") != "" {
		in.fail("plugin", "$OPENCODE_PURE switches plugins off, so file tools are not checked", "unset it")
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
		config, err := readJSON(path)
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
