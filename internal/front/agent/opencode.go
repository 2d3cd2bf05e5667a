package agent

import (
	"errors"
	"os"
	"slices"
	"strings"

	"cordon/internal/base/jsonfile"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/loader"
	"cordon/policies"
)

// opencode takes cordon-shell for its shell. A plugin stands in for hooks, and refuses commands should it fall back to another.
func opencode() adapter {
	return adapter{
		entries: func(a *Agent) []entry {
			return []entry{{jsonfile.Path{"shell"}, jsonfile.Encode(a.shellLink()), shellEntry}}
		},
		beside: func(in *installation) ([]change, error) {
			path, plugin := in.settingsFile(in.project, "_plugin"), in.opencodePlugin()
			have, err := readText(path)
			if heading, _, _ := strings.Cut(plugin, "\n"); err == nil && have != "" && !strings.HasPrefix(have, heading) {
				err = errors.New("it is not cordon's")
			}
			if err != nil {
				return nil, in.unusable(path, err)
			}
			if !in.adding {
				plugin = ""
			}
			return []change{{path, plugin}}, nil
		},
		events: map[string]hookEvent{"tool": beforeTool, "end": atEnd},
		ownShell: func(a *Agent, p *payload) bool {
			_, err := os.Stat(p.OpencodeShell)
			return OfShell(p.OpencodeShell) == a.Name && err == nil
		},
		rewrite: func(input arguments, _ string) string { return `{"input":` + input.String() + "}" },
		refuse:  func(reason string) string { return `{"refusal":` + jsonfile.Encode(reason) + "}" },
		check: func(in *inspection) {
			paths := []string{in.settingsFile("", "_plugin"), in.settingsFile(in.project, "_plugin")}
			if at := slices.IndexFunc(paths, func(path string) bool {
				have, _ := readText(path) // what cannot be read differs
				return have == in.opencodePlugin()
			}); at >= 0 {
				in.pass("plugin", in.short(paths[at]))
			} else {
				in.fail("plugin", "cordon's plugin is missing or changed, so file tools are not checked", in.addCommand(""))
			}
			if in.Getenv("OPENCODE_PURE") != "" {
				in.fail("plugin", "$OPENCODE_PURE switches plugins off, so file tools are not checked", "unset it")
			}
		},
		apis: opencodeAPIs,
		introduce: func(a *Agent, in *introduction) error {
			const variable = "OPENCODE_CONFIG_CONTENT"
			path, err := a.keep("AGENTS.md", in.notice)
			config, parseErr := jsonfile.Parse(a.Getenv(variable))
			if err != nil || parseErr != nil {
				return err // opencode says what is wrong with the latter
			}
			if at := (jsonfile.Path{"instructions"}); config.Get(at) == "" {
				err = config.Set(at, jsonfile.Encode([]string{path}))
			}
			if in.tier() != policy.TierFull { // where their folder is read-only
				err = errors.Join(err, config.Set(jsonfile.Path{"snapshot"}, "false"))
			}
			in.variables = []string{variable + "=" + config.Get(nil)}
			return err
		},
	}
}

func (a *Agent) opencodePlugin() string {
	text, _ := policies.Files.ReadFile("agents/opencode.js") // it is built in
	return strings.Replace(string(text), "= CORDON\n", "= "+jsonfile.Encode(a.cordon)+"\n", 1)
}

func opencodeAPIs(a *Agent) (apis []loader.API) {
	variableIn := func(text string) (string, bool) {
		name, ok := strings.CutPrefix(text, "{env:")
		return strings.TrimSuffix(name, "}"), ok
	}
	for _, path := range a.Paths("config.user") {
		config, err := readJSON(path)
		if err != nil {
			continue // opencode says what is wrong with it
		}
		for _, name := range config.Keys(jsonfile.Path{"provider"}) {
			options := jsonfile.Path{"provider", name, "options"}
			api := a.api(name, config.Text(options.With("baseURL")))
			if variable, ok := variableIn(api.Base); ok {
				api.Base = a.Getenv(variable)
			}
			if variable, ok := variableIn(config.Text(options.With("apiKey"))); ok {
				api.Keys = a.thoseSet(variable)
			}
			if api.Base != "" || len(api.Hosts) > 0 {
				apis = append(apis, api)
			}
		}
	}
	return apis
}
