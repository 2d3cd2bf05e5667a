package agent

import (
	"cmp"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/proc"
)

// pluginRootVariable names the directory of the plugin or skill whose script Claude Code is starting.
const pluginRootVariable = "CLAUDE_PLUGIN_ROOT"

// A source is a place in which the user may have declared hooks or MCP servers.
type source struct {
	// path is empty for JSON that stands on Claude Code's command line, which is then in text.
	path, text string
	// onlyServers is set for ~/.claude.json, of which the rest is state that the user has not written.
	onlyServers bool
}

// claudeSources yields the sources of a Claude Code that was started in start, the likeliest first.
// Each hook waits for the search, so no directory is listed before its turn.
func (a *Agent) claudeSources(start string) iter.Seq[source] {
	return func(yield func(source) bool) {
		for _, p := range a.claudePatterns(start) {
			// A directory's own name may hold characters that are special in a pattern.
			names, _ := fs.Glob(os.DirFS(p.dir), p.pattern)
			for _, name := range names {
				if !yield(source{path: filepath.Join(p.dir, name), onlyServers: p.onlyServers}) {
					return
				}
			}
		}
		for _, value := range a.flagValues(proc.Arguments(caller().PID)) {
			s := source{text: value}
			if !strings.HasPrefix(strings.TrimSpace(value), "{") {
				s = source{path: hostfs.Absolute(start, value)}
			}
			if !yield(s) {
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

// claudePatterns puts the lists under [scripts] in claude.toml together with their directories.
func (a *Agent) claudePatterns(start string) (patterns []filePattern) {
	add := func(dir, key string) {
		for _, pattern := range a.List("scripts." + key) {
			patterns = append(patterns, filePattern{hostfs.Absolute(start, dir), pattern, key == "servers"})
		}
	}
	addUpward := func(dir, key string) {
		for ; dir != "/"; dir = filepath.Dir(dir) {
			add(dir, key)
		}
		add("/", key)
	}
	state := a.Getenv("AGENT_STATE")
	if root := a.Getenv(pluginRootVariable); root != "" {
		add(root, "plugin")
		addUpward(hostfs.Absolute(start, root), "marketplace")
		add(state, "marketplaces")
	}
	add(state, "user")
	addUpward(start, "project")
	for _, dir := range a.List("scripts.managed_directories") {
		add(dir, "managed")
	}
	add(cmp.Or(a.Getenv("CLAUDE_CONFIG_DIR"), a.home), "servers")
	return patterns
}

// flagValues returns the files and the JSON that Claude Code's command line gives as settings.
func (a *Agent) flagValues(args []string) (values []string) {
	single, repeated := a.List("scripts.flags"), a.List("scripts.list_flags")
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
		if slices.Contains(single, flag) || slices.Contains(repeated, flag) {
			values = append(values, value)
		}
		if !slices.Contains(repeated, flag) {
			flag = ""
		}
	}
	return values
}
