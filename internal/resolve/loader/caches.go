package loader

import (
	"cmp"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/config"
	"cordon/policies"
)

// addCaches adds the tools' caches that exist on the host.
func (r *resolver) addCaches() {
	r.addListedCaches(r.Builtin.Cache.Downloads, policy.Rule{Downloads: true})
	r.addListedCaches(r.Builtin.Cache.Written, policy.Rule{})

	// A variable such as MAVEN_OPTS holds options, of which one may name a cache.
	for _, e := range r.Builtin.Cache.Options {
		variable, option, _ := strings.Cut(e.Value, " ")
		for word := range strings.FieldsSeq(r.Env[variable]) {
			if path, isOption := strings.CutPrefix(word, option); isOption && filepath.IsAbs(path) {
				rule := policy.Rule{Downloads: true, Origin: policy.BuiltinOrigin(e)}
				r.addCache(r.Resolve(path), rule, candidate.IfUnspecifiedOrReadOnly)
			}
		}
	}
}

func (r *resolver) addListedCaches(paths policies.List, rule policy.Rule) {
	for at, e := range r.FindBuiltin(paths) {
		rule.Origin = policy.BuiltinOrigin(e)
		if startsWithVariable(e) {
			r.addCache(at, rule, candidate.IfUnspecifiedOrReadOnly)
			continue
		}
		r.ToolPaths = append(r.ToolPaths, at.Path)
		r.addCache(at, rule, candidate.UnlessHidden)
	}
}

// addCache adds rule with the access Cached, unless a variable has named a directory that holds much else.
func (r *resolver) addCache(at hostfs.Location, rule policy.Rule, applies candidate.Condition) {
	if !at.Is(unix.S_IFDIR) || !r.IsGrantable(at) || r.IsSystemDir(at.Path) {
		return
	}
	if allCaches := r.Resolve(hostfs.Join(r.HomeName, config.UsualCacheDir)); at.Path == allCaches.Path {
		return
	}
	rule.Access = policy.Cached
	r.AddOptional(at, rule, applies)
}

// readCacheSettings finds the caches whose place a tool has stored in a file, as "go env -w" does. It treats each such
// setting as if the caller had set the corresponding variable.
func (r *resolver) readCacheSettings() {
	for _, tool := range r.Builtin.CacheSettings {
		// Such a file gets a directory granted, so no command may write it.
		for at, e := range r.FindBuiltin(tool.Files) {
			r.Protect(at, candidate.RankBuiltin, policy.BuiltinOrigin(e))
		}
		file, _ := r.FirstBuiltin(tool.Files)
		if !filepath.IsAbs(file) {
			continue
		}
		if at := r.Resolve(file); at.Err != nil || r.IsExposed(at.Path) {
			continue
		}
		text, _ := hostfs.Read(file, config.MaxFileSize) // After an error the tool would not have read it either.
		for line := range strings.Lines(text) {
			key, value, _ := strings.Cut(line, "=")
			r.applyCacheSetting(tool.Keys, strings.TrimSpace(key), strings.TrimSpace(value))
		}
	}
}

// applyCacheSetting sets the variable that key stands for, unless the caller has. See [policies.CacheSetting].
func (r *resolver) applyCacheSetting(known policies.List, key, value string) {
	for _, e := range known {
		knownKey, variable, _ := strings.Cut(e.Value, " ")
		variable = cmp.Or(variable, knownKey)
		if knownKey == key && r.Env[variable] == "" {
			r.Env[variable] = r.ExpandHome(value)
		}
	}
}
