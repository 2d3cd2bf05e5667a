// Package claudeconfig finds the hooks and MCP servers that the user has declared for Claude Code.
//
// Claude Code starts those through cordon-shell, just as it starts the model's commands, and only declared ones may run
// unconfined. [Search.Sources] lists the places that can declare them, and [Source.Find] looks for a script in one.
// It is for the caller to skip a source that a confined command can write.
package claudeconfig

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/policies"
)

// PluginRootVariable names the directory of the plugin or skill whose script Claude Code is starting.
const PluginRootVariable = "CLAUDE_PLUGIN_ROOT"

// A Source is a place in which the user may have declared hooks or MCP servers.
type Source struct {
	// Path is empty for JSON that stands on Claude Code's command line, which is then in text.
	Path string
	text string
	// onlyServers is set for ~/.claude.json, of which the rest is state that the user has not written.
	onlyServers bool
}

// A Search describes a running Claude Code, whose sources are to be found.
type Search struct {
	// Scripts is the table [scripts] of policies/agents/claude.toml.
	Scripts *policies.AgentScripts
	// Start is the directory in which Claude Code was started, and StateDir is usually ~/.claude.
	Start, StateDir, Home string
	// Getenv reads the environment that Claude Code has given the script.
	Getenv func(string) string
	// CommandLine returns Claude Code's own arguments.
	CommandLine func() []string
}

// Sources yields the sources, the likeliest first.
// Each hook waits for the search, so no directory is listed before its turn.
func (s Search) Sources() iter.Seq[Source] {
	return func(yield func(Source) bool) {
		for _, p := range s.filePatterns(s.Getenv(PluginRootVariable)) {
			for _, path := range hostfs.Glob(p.dir, p.pattern) {
				if !yield(Source{Path: path, onlyServers: p.onlyServers}) {
					return
				}
			}
		}
		for _, value := range s.flagValues(s.CommandLine()) {
			source := Source{text: value}
			if !strings.HasPrefix(strings.TrimSpace(value), "{") {
				source = Source{Path: hostfs.Absolute(s.Start, value)}
			}
			if !yield(source) {
				return
			}
		}
	}
}

// Installed returns the files that can declare hooks for a Claude Code that has yet to start: those that
// [Search.Sources] yields for any script, and those of every plugin and skill. It needs no CommandLine.
func (s Search) Installed() (sources []Source) {
	roots := slices.Concat([]string{""}, hostfs.Glob(s.StateDir, "plugins/cache/*/*/*"), hostfs.Glob(s.StateDir, "skills/*"))
	for _, dir := range hostfs.Upward(s.Start) {
		roots = append(roots, hostfs.Glob(dir, ".claude/skills/*")...)
	}
	isListed := map[string]bool{}
	for _, root := range roots {
		for _, p := range s.filePatterns(root) {
			for _, path := range hostfs.Glob(p.dir, p.pattern) {
				if !p.onlyServers && !isListed[path] {
					isListed[path] = true
					sources = append(sources, Source{Path: path})
				}
			}
		}
	}
	return sources
}

// A filePattern is a glob beneath a directory.
type filePattern struct {
	dir, pattern string
	onlyServers  bool
}

// filePatterns pairs each pattern of Scripts with the directories in which it applies.
// root is the directory of a plugin or a skill, or "".
func (s Search) filePatterns(root string) (patterns []filePattern) {
	add := func(dir string, list policies.List) {
		for _, pattern := range list.Values() {
			patterns = append(patterns, filePattern{dir: hostfs.Absolute(s.Start, dir), pattern: pattern})
		}
	}
	addUpward := func(dir string, list policies.List) {
		for _, each := range hostfs.Upward(dir) {
			add(each, list)
		}
	}
	if root != "" {
		add(root, s.Scripts.Plugin)
		addUpward(hostfs.Absolute(s.Start, root), s.Scripts.Marketplace)
		add(s.StateDir, s.Scripts.Marketplaces)
	}
	add(s.StateDir, s.Scripts.User)
	addUpward(s.Start, s.Scripts.Project)
	for _, dir := range s.Scripts.ManagedDirectories.Values() {
		add(dir, s.Scripts.Managed)
	}
	serversDir := hostfs.Absolute(s.Start, cmp.Or(s.Getenv("CLAUDE_CONFIG_DIR"), s.Home))
	for _, pattern := range s.Scripts.Servers.Values() {
		patterns = append(patterns, filePattern{dir: serversDir, pattern: pattern, onlyServers: true})
	}
	return patterns
}

// flagValues returns the files and the JSON that Claude Code's command line gives as settings.
func (s Search) flagValues(args []string) (values []string) {
	// flag is the one that the next argument belongs to, if any.
	flag := ""
	for _, arg := range args {
		if arg == "--" {
			break
		}
		value := arg
		if strings.HasPrefix(arg, "-") {
			var hasValue bool
			flag, value, hasValue = strings.Cut(arg, "=")
			if !hasValue {
				continue
			}
		}
		takesSeveral := s.Scripts.ListFlags.Contains(flag)
		if takesSeveral || s.Scripts.Flags.Contains(flag) {
			values = append(values, value)
		}
		if !takesSeveral {
			flag = ""
		}
	}
	return values
}
