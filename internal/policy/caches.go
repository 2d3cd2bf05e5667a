package policy

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/hostfile"
)

// A Lifetime says how long a private folder keeps what is written to it.
type Lifetime uint8

// The lifetimes. In an ephemeral session all end with the run.
const (
	ForSession Lifetime = iota
	UntilReboot
	ForRun
)

// claimPrivate makes the claims on the folders that are the command's own.
func (r *resolver) claimPrivate() {
	for _, kind := range []struct {
		key      string
		effect   effect
		lifetime Lifetime
	}{
		{keyPrivate, decides, ForSession}, {keyTemporary, decides, UntilReboot}, {keyMemory, decides, ForRun},
		{keyScratchTemporary, lends, UntilReboot}, {keyScratch, lends, ForSession},
	} {
		r.eachBuiltin(kind.key, func(at location, e entry) {
			fits := kind.effect == decides || !slices.Contains(r.never, at.path) && !Within(r.home, at.path)
			if fits && at.path != "/" && (at.err != nil || at.is(unix.S_IFDIR)) {
				r.add(at, claim{Rule: Rule{Access: Private, Lifetime: kind.lifetime}, effect: kind.effect, optional: true}, e.origin)
			}
		})
	}
}

// ModeOf returns the mode of a private folder.
func (s *Spec) ModeOf(private Rule) uint32 {
	if Within(private.Path, s.Home) {
		return 0o700
	}
	return 0o1777
}

// claimCaches makes the claims on the caches that the host has.
func (r *resolver) claimCaches() {
	for _, key := range []string{keyDownloads, keyWritten} {
		r.eachBuiltin(key, func(at location, e entry) {
			how := lends // a variable may well point into the workspace
			if e.value[0] != '$' {
				how, r.toolFolders = covers, append(r.toolFolders, at.path)
			}
			r.claimCache(at, how, key == keyDownloads, e.origin)
		})
	}
	for _, e := range r.builtin.entries[keyCacheOptions] {
		variable, option, _ := strings.Cut(e.value, " ")
		for word := range strings.FieldsSeq(r.env[variable]) {
			if path, ok := strings.CutPrefix(word, option); ok && filepath.IsAbs(path) {
				r.claimCache(r.locate(path), lends, true, e.origin)
			}
		}
	}
}

func (r *resolver) claimCache(at location, how effect, downloads bool, origin Origin) {
	// A variable may also name a folder that holds much else.
	if at.is(unix.S_IFDIR) && r.grantable(at) && !slices.Contains(r.never, at.path) && at.path != r.locate(inside(r.homeName, usualCache)).path {
		r.add(at, claim{Rule: Rule{Access: Cached, Downloads: downloads}, effect: how, optional: true}, origin)
	}
}

// readStoredVariables takes the place of a cache from a tool's own settings, if no variable has it.
func (r *resolver) readStoredVariables() {
	for _, tool := range r.builtin.entries[keyStored] {
		table := "stored." + tool.value
		// Such a file grants a folder, so no command may write it.
		r.eachBuiltin(table+".file", func(at location, e entry) { r.narrow(at, claim{effect: protects}, e.origin) })
		file, _ := r.firstBuiltin(table + ".file")
		if !filepath.IsAbs(file) || r.locate(file).err != nil || r.exposedTree(r.locate(file).path) != "" {
			continue
		}
		text, _ := hostfile.Read(file, maxFileSize) // the tool could not read it either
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

// Caches lists the paths of the rules for caches.
func (s *Spec) Caches() []string {
	var paths []string
	for _, rule := range s.Rules {
		if rule.Access == Cached {
			paths = append(paths, rule.Path)
		}
	}
	return paths
}

// WithoutOverlay turns the rules for these caches into what a machine gives that
// cannot lay a session over them: the host's downloads read-only, the rest empty.
func (s *Spec) WithoutOverlay(caches []string) {
	for i := range s.Rules {
		if rule := &s.Rules[i]; slices.Contains(caches, rule.Path) {
			if rule.Access = Private; rule.Downloads {
				rule.Access = ReadOnly
			}
		}
	}
}
