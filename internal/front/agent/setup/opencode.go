package setup

import (
	"errors"
	"slices"
	"strings"

	"cordon/internal/base/jsonfile"
	"cordon/internal/base/store"
	"cordon/internal/front/agent"
	"cordon/policies"
)

func opencodeAdapter() adapter {
	return adapter{
		entries: func(a *Agent) []entry {
			return []entry{{kind: shellEntry, path: jsonfile.Path{"shell"}, value: jsonfile.Encode(a.ShellLink())}}
		},
		otherChanges: updateOpencodePlugin,
		inspect:      inspectOpencode,
	}
}

// opencodePlugin returns the plugin's source, with the path of this binary filled in.
func (a *Agent) opencodePlugin() string {
	return strings.Replace(policies.OpencodePlugin, "= CORDON\n", "= "+jsonfile.Encode(a.Binary)+"\n", 1)
}

// opencodePluginPath returns where the plugin goes: in a project or, if project is "", among the user's settings.
func (a *Agent) opencodePluginPath(project string) string {
	if project == "" {
		return a.ChoosePath("", a.Data.Config.UserPlugin)
	}
	return a.ChoosePath(project, a.Data.Config.ProjectPlugin)
}

// updateOpencodePlugin returns the change that writes or removes the plugin.
// It does not touch a file of that name that lacks the plugin's first line.
func updateOpencodePlugin(in *installation) ([]fileChange, error) {
	path, plugin := in.opencodePluginPath(in.project), in.opencodePlugin()
	present, err := agent.ReadText(path)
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
	template := strings.Replace(text, "= "+jsonfile.Encode(a.Binary)+"\n", "= CORDON\n", 1)
	return template != text && store.LongName(template) == hash
}

func inspectOpencode(in *inspection) {
	paths := []string{in.opencodePluginPath(""), in.opencodePluginPath(in.project)}
	found := slices.IndexFunc(paths, func(path string) bool {
		present, err := agent.ReadText(path)
		return err == nil && (present == in.opencodePlugin() || in.isPluginWithoutToasts(present))
	})
	if found >= 0 {
		in.pass("plugin", in.Short(paths[found]))
		if present, _ := agent.ReadText(paths[found]); present != in.opencodePlugin() {
			in.advise("plugin", "this plugin does not show you what is refused", in.addRemedy(found > 0))
		}
	} else {
		in.fail("plugin", "cordon's plugin is missing or changed, so file tools are not checked", in.addRemedy(false))
	}
	if in.Getenv("OPENCODE_PURE") != "" {
		in.fail("plugin", "$OPENCODE_PURE switches plugins off, so file tools are not checked", "unset it")
	}
}
