// Package claudeconfig finds the hooks and MCP servers that the user has declared for Claude Code.
//
// Claude Code starts those through cordon-shell, just as it starts the model's commands, and only declared ones may run
// unconfined. [Search.Sources] lists the places that can declare them, and [Source.Find] looks for a script in one.
// It is for the caller to skip a source that a confined command can write.
package claudeconfig

import (
	"cmp"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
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
		for _, p := range s.filePatterns() {
			// The directory is kept out of the glob, since its own name may hold characters that are special there.
			names, _ := fs.Glob(os.DirFS(p.dir), p.pattern)
			for _, name := range names {
				if !yield(Source{Path: filepath.Join(p.dir, name), onlyServers: p.onlyServers}) {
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

// A filePattern is a glob beneath a directory.
type filePattern struct {
	dir, pattern string
	onlyServers  bool
}

// filePatterns pairs each pattern of Scripts with the directories in which it applies.
func (s Search) filePatterns() (patterns []filePattern) {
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
	if root := s.Getenv(PluginRootVariable); root != "" {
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
