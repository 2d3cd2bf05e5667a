package darwin

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// A Rule says what can be done at a path and beneath it.
type Rule struct {
	Path   string
	Access Access
}

// Access is a set of rights. The empty one hides.
type Access uint8

// The rights.
const (
	Read    Access = 1 << iota // and execute
	Write                      // and make Unix sockets
	Connect                    // to Unix sockets
	Control                    // a device
)

// rights has the operations that each right allows or denies. In a profile a named operation beats a wildcard, whatever
// their order. So a right is always denied by the same words that allow it, and the few rules below that name a
// single operation are meant to have the last word. In around, % stands for the filter that names the path.
var rights = []struct {
	Access
	operations, around string
}{
	{Read, "file-read* file-map-executable process-exec", "%"},
	{Write, "file-write*", "%"},
	{Write, "network-bind network-inbound", "(local unix-socket %)"},
	{Connect, "network-outbound", "(remote unix-socket %)"},
	{Control, "file-ioctl", "%"},
}

// spellings returns the names under which Seatbelt may see a path, the likeliest first.
// On macOS /tmp, /var and /etc are symlinks into /private, and the data volume has a second mount point.
func spellings(path string) []string {
	if short, ok := strings.CutPrefix(path, "/System/Volumes/Data/"); ok {
		return append(spellings("/"+short), path)
	}
	for _, linked := range []string{"/tmp/", "/var/", "/etc/"} {
		if strings.HasPrefix(path+"/", "/private"+linked) {
			return []string{path, strings.TrimPrefix(path, "/private")}
		}
	}
	return []string{path}
}

// filters returns a filter of one kind, such as subpath, for each spelling of each path.
func (w *writer) filters(kind, around string, paths ...string) (filters []string) {
	for _, path := range paths {
		for _, spelled := range spellings(path) {
			filters = append(filters, strings.Replace(around, "%", "("+kind+" "+w.parameter(spelled)+")", 1))
		}
	}
	return filters
}

// files writes the rules for files. The last rule that matches wins, so deeper paths come later.
// Sorting by name would not do, as the disk ignores case.
func (w *writer) files(p *Policy) {
	levels := map[int][]Rule{}
	for _, rule := range p.Files {
		depth := strings.Count(strings.TrimSuffix(spellings(rule.Path)[0], "/"), "/")
		levels[depth] = append(levels[depth], rule)
	}
	w.comment("Files and Unix sockets, the more specific later.")
	for _, depth := range slices.Sorted(maps.Keys(levels)) {
		for _, right := range rights {
			var given, taken []string
			for _, rule := range levels[depth] {
				if rule.Access&right.Access != 0 {
					given = append(given, rule.Path)
				} else if p.mayHave(right.Access, rule.Path) {
					taken = append(taken, rule.Path)
				}
			}
			w.allow(right.operations, w.filters("subpath", right.around, given...)...)
			// A subpath filter alone may not keep the path itself from being made.
			exactly := w.filters("literal", right.around, taken...)
			beneath := w.filters("subpath", right.around, taken...)
			w.deny(right.operations, slices.Concat(exactly, beneath)...)
		}
		for _, rule := range levels[depth] {
			if slices.Contains(p.Names.In, rule.Path) {
				w.names(rule.Path, p.Names)
			}
		}
	}

	ways := slices.Concat(p.Links, []string{"/tmp", "/var", "/etc"})
	unmovable := slices.Clone(p.Unmovable)
	for _, rule := range p.Files {
		unmovable = append(unmovable, rule.Path)
		if rule.Access != 0 {
			ways = append(ways, filepath.Dir(rule.Path))
		}
	}
	w.comment("The ways to them.")
	w.allow("file-read*", w.filters("literal", "%", append([]string{"/"}, p.Listed...)...)...)
	w.allow("file-read-metadata", w.filters("literal", "%", withAncestors(ways)...)...)
	w.comment("A rule goes by its path, so nothing on that may be renamed, removed or made.")
	unmovable = slices.DeleteFunc(withAncestors(unmovable), func(path string) bool {
		return !p.mayHave(Write, path)
	})
	w.deny("file-write-unlink file-write-create", w.filters("literal", "%", unmovable...)...)
}

// mayHave reports whether any rule could give a right at path. If none does, the profile need not deny it there.
// In doubt it says yes.
func (p *Policy) mayHave(right Access, path string) bool {
	// A Mac's disk ignores case, and how accents are composed. So only paths in ASCII can be told apart for sure.
	isPlain := func(text string) bool { return !strings.ContainsFunc(text, func(r rune) bool { return r > '~' }) }
	folded := func(path string) string { return strings.ToLower(strings.TrimSuffix(spellings(path)[0], "/")) + "/" }
	path = folded(path)
	return slices.ContainsFunc(p.Files, func(r Rule) bool {
		return r.Access&right != 0 && (strings.HasPrefix(path, folded(r.Path)) || !isPlain(path) || !isPlain(r.Path))
	})
}

func withAncestors(paths []string) []string {
	all := map[string]bool{}
	for _, path := range paths {
		for ; !all[path]; path = filepath.Dir(path) {
			all[path] = true
		}
	}
	return slices.Sorted(maps.Keys(all))
}
