package author

import (
	"regexp"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// firstPolicy returns the text that [Init] writes. Whatever would widen the policy is in a comment.
func (in *inspector) firstPolicy() string {
	text := "# What commands may do in this project under cordon. To see the result: cordon explain\n" +
		"# Rules that give more apply only after: cordon trust\n"
	if len(in.Toolchains) > 0 {
		text += "#\n# " + strings.Join(in.Toolchains, ", ") +
			": the toolchain and what it has downloaded are readable already.\n"
	}
	return text + "extends = \"default\"\n" +
		"\n[fs]\n" + in.hideLines() + in.readLines() +
		"\n[env]\n" + in.passLines() + in.setLines() +
		"\n[net]\n" + in.netLines()
}

// tomlFor returns a grant's value as the policy of workspace would have it. See [config.TOMLFor].
func tomlFor(g policy.Grant, workspace, home string) (text string, exact bool) {
	return config.TOMLFor(g, &policy.View{Spec: policy.Spec{Workspace: workspace, Home: home}})
}

func (in *inspector) toml(key policy.GrantKey, value string) (text string, exact bool) {
	return tomlFor(policy.Grant{Key: key, Value: value}, in.project.Workspace, in.project.Home)
}

func (in *inspector) hideLines() string {
	if len(in.Hidden) == 0 {
		return "# cordon finds .env files, keys and the like by itself. Name other secrets here.\n" +
			"# hide = [\"secrets\", \"**/*.vault\"]\n"
	}
	var out strings.Builder
	out.WriteString("# Secrets, beside the .env files, keys and the like that cordon finds by itself.\nhide = [\n")
	for _, relative := range in.Hidden {
		path := hostfs.Join(in.project.Workspace, relative)
		text, exact := in.toml(policy.GrantHide, path)
		if !exact {
			text, _ = in.toml(policy.GrantHide, patternFor(path))
		}
		out.WriteString("  " + text + ",\n")
	}
	return out.String() + "]\n"
}

// patternFor puts a * in the place of each part of a path that a policy cannot spell. The pattern hides a little more.
func patternFor(path string) string {
	return regexp.MustCompile(`\*+|\s+$`).ReplaceAllString(strings.ToValidUTF8(path, "*"), "*")
}

func (in *inspector) readLines() string {
	if len(in.neighbours) == 0 {
		return "# read = [\"~/datasets\"]\n"
	}
	var values []string
	for _, path := range in.neighbours {
		text, _ := in.toml(policy.GrantRead, path)
		values = append(values, text)
	}
	return "# The build refers to these folders outside the project.\n" + commentedList("read", values)
}

func (in *inspector) passLines() string {
	values := []string{`"DATABASE_URL"`}
	for _, toolchain := range in.usedToolchains() {
		for _, variable := range toolchain.Variables {
			values = append(values, config.QuoteTOML(variable.Value))
		}
	}
	return "# Only common variables are passed. Name any others that the project needs.\n" +
		commentedList("pass", values)
}

// setLines returns the lines that would lead each tool to its mirror.
func (in *inspector) setLines() string {
	if len(in.mirrorVariables) == 0 {
		return ""
	}
	var out strings.Builder
	out.WriteString("# Where your tools get packages. Their own settings are hidden from commands.\n")
	for _, setting := range in.mirrorVariables {
		out.WriteString("# set." + setting.variable + " = " + config.QuoteTOML(setting.text) + "\n")
	}
	return out.String()
}

// netLines returns the lines that would allow the mirrors.
func (in *inspector) netLines() string {
	const intro = "# No host can be reached unless it is named here."
	if len(in.Mirrors) == 0 {
		return intro + "\n# allow = [\"api.example.com\"]\n"
	}
	values := map[policy.GrantKey][]string{}
	for _, grant := range in.Mirrors {
		text, _ := in.toml(grant.Key, grant.Value)
		values[grant.Key] = append(values[grant.Key], text)
	}
	return intro + " Your tools get packages from these.\n" +
		commentedList("allow", values[policy.GrantNet]) + commentedList("host_ports", values[policy.GrantHostPort])
}

// commentedList returns a comment that sets a key to TOML values, or "" if there are none.
func commentedList(key string, values []string) string {
	if len(values) == 0 {
		return ""
	}
	return "# " + key + " = [" + strings.Join(values, ", ") + "]\n"
}
