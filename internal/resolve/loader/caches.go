package loader

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/policies"
)

// claimPrivate makes the claims on the folders that are the command's own.
func (r *resolver) claimPrivate() {
	for _, kind := range []struct {
		key      string
		effect   effect
		lifetime policy.Lifetime
	}{
		{keyPrivate, decides, policy.ForSession}, {keyTemporary, decides, policy.UntilReboot}, {keyMemory, decides, policy.ForRun},
		{keyScratchTemporary, lends, policy.UntilReboot}, {keyScratch, lends, policy.ForSession},
	} {
		r.eachBuiltin(kind.key, func(at hostfs.Location, e entry) {
			fits := kind.effect == decides || !slices.Contains(r.never, at.Path) && !hostfs.Within(r.home, at.Path)
			if fits && at.Path != "/" && (at.Err != nil || at.Is(unix.S_IFDIR)) {
				r.add(at, claim{Rule: policy.Rule{Access: policy.Private, Lifetime: kind.lifetime}, effect: kind.effect, optional: true}, e.origin)
			}
		})
	}
}

// claimCaches makes the claims on the caches that the host has.
func (r *resolver) claimCaches() {
	for _, key := range []string{keyDownloads, keyWritten} {
		r.eachBuiltin(key, func(at hostfs.Location, e entry) {
			how := lends // a variable may well point into the workspace
			if e.value[0] != '$' {
				how, r.toolFolders = covers, append(r.toolFolders, at.Path)
			}
			r.claimCache(at, how, key == keyDownloads, e.origin)
		})
	}
	for _, e := range r.builtin.entries[keyCacheOptions] {
		variable, option, _ := strings.Cut(e.value, " ")
		for word := range strings.FieldsSeq(r.env[variable]) {
			if path, ok := strings.CutPrefix(word, option); ok && filepath.IsAbs(path) {
				r.claimCache(r.Resolve(path), lends, true, e.origin)
			}
		}
	}
}

func (r *resolver) claimCache(at hostfs.Location, how effect, downloads bool, origin policy.Origin) {
	// A variable may also name a folder that holds much else.
	if at.Is(unix.S_IFDIR) && r.grantable(at) && !slices.Contains(r.never, at.Path) && at.Path != r.Resolve(hostfs.Join(r.homeName, usualCache)).Path {
		r.add(at, claim{Rule: policy.Rule{Access: policy.Cached, Downloads: downloads}, effect: how, optional: true}, origin)
	}
}

// readStoredVariables takes the place of a cache from a tool's own settings, if no variable has it.
func (r *resolver) readStoredVariables() {
	for _, tool := range policies.Base.CacheSettings {
		table := "stored." + tool.Name
		// Such a file grants a folder, so no command may write it.
		r.eachBuiltin(table+".file", func(at hostfs.Location, e entry) { r.narrow(at, claim{effect: protects}, e.origin) })
		file, _ := r.firstBuiltin(table + ".file")
		if !filepath.IsAbs(file) || r.Resolve(file).Err != nil || r.exposedTree(r.Resolve(file).Path) != "" {
			continue
		}
		text, _ := hostfs.Read(file, maxFileSize) // the tool could not read it either
		for line := range strings.Lines(text) {
			key, value, _ := strings.Cut(line, "=")
			for _, e := range r.builtin.entries[table+".keys"] {
				if from, name, _ := strings.Cut(e.value, " "); from == strings.TrimSpace(key) && r.env[cmp.Or(name, from)] == "" {
					r.env[cmp.Or(name, from)] = r.fromHome(strings.TrimSpace(value))
				}
			}
		}
	}
}
