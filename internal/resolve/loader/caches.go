package loader

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
	"cordon/policies"
)

// claimPrivate makes the claims on the folders that are the command's own.
func (r *resolver) claimPrivate() {
	for _, kind := range []struct {
		paths    policies.List
		effect   effect
		lifetime policy.Lifetime
	}{
		{r.builtin.FS.Private, decides, policy.ForSession}, {r.builtin.FS.Temporary, decides, policy.UntilReboot}, {r.builtin.FS.Memory, decides, policy.ForRun},
		{r.builtin.FS.ScratchTemporary, lends, policy.UntilReboot}, {r.builtin.FS.Scratch, lends, policy.ForSession},
	} {
		r.eachBuiltin(kind.paths, func(at hostfs.Location, e config.Entry) {
			fits := kind.effect == decides || !slices.Contains(r.never, at.Path) && !hostfs.Within(r.Home, at.Path)
			if fits && at.Path != "/" && (at.Err != nil || at.Is(unix.S_IFDIR)) {
				r.add(at, claim{Rule: policy.Rule{Access: policy.Private, Lifetime: kind.lifetime}, effect: kind.effect, optional: true}, e.Origin)
			}
		})
	}
}

// claimCaches makes the claims on the caches that the host has.
func (r *resolver) claimCaches() {
	claimEach := func(paths policies.List, areDownloads bool) {
		r.eachBuiltin(paths, func(at hostfs.Location, e config.Entry) {
			how := lends // a variable may well point into the workspace
			if e.Value[0] != '$' {
				how, r.toolFolders = covers, append(r.toolFolders, at.Path)
			}
			r.claimCache(at, how, areDownloads, e.Origin)
		})
	}
	claimEach(r.builtin.Cache.Downloads, true)
	claimEach(r.builtin.Cache.Written, false)
	for _, e := range r.builtin.Cache.Options {
		variable, option, _ := strings.Cut(e.Value, " ")
		for word := range strings.FieldsSeq(r.Env[variable]) {
			if path, ok := strings.CutPrefix(word, option); ok && filepath.IsAbs(path) {
				r.claimCache(r.Resolve(path), lends, true, policy.BuiltinOrigin(e))
			}
		}
	}
}

func (r *resolver) claimCache(at hostfs.Location, how effect, downloads bool, origin policy.Origin) {
	// A variable may also name a folder that holds much else.
	if at.Is(unix.S_IFDIR) && r.grantable(at) && !slices.Contains(r.never, at.Path) && at.Path != r.Resolve(hostfs.Join(r.HomeName, config.UsualCacheDir)).Path {
		r.add(at, claim{Rule: policy.Rule{Access: policy.Cached, Downloads: downloads}, effect: how, optional: true}, origin)
	}
}

// readStoredVariables takes the place of a cache from a tool's own settings, if no variable has it.
func (r *resolver) readStoredVariables() {
	for _, tool := range r.builtin.CacheSettings {
		// Such a file grants a folder, so no command may write it.
		r.eachBuiltin(tool.Files, func(at hostfs.Location, e config.Entry) { r.narrow(at, claim{effect: protects}, e.Origin) })
		file, _ := r.firstBuiltin(tool.Files)
		if !filepath.IsAbs(file) || r.Resolve(file).Err != nil || r.exposedTree(r.Resolve(file).Path) != "" {
			continue
		}
		text, _ := hostfs.Read(file, config.MaxFileSize) // the tool could not read it either
		for line := range strings.Lines(text) {
			key, value, _ := strings.Cut(line, "=")
			for _, e := range tool.Keys {
				if from, name, _ := strings.Cut(e.Value, " "); from == strings.TrimSpace(key) && r.Env[cmp.Or(name, from)] == "" {
					r.Env[cmp.Or(name, from)] = r.fromHome(strings.TrimSpace(value))
				}
			}
		}
	}
}
