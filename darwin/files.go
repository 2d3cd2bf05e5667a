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

// Each right is given and taken by the same operations. A named operation beats a wildcard
// in any order, so the only ones named elsewhere are for single paths, and have the last word.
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

// spellings returns the name by which the system most likely knows a path, and then its others.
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

// filters returns one of a kind for each spelling of the paths.
func (w *writer) filters(kind, around string, paths ...string) (filters []string) {
	for _, path := range paths {
		for _, spelled := range spellings(path) {
			filters = append(filters, strings.Replace(around, "%", "("+kind+" "+w.parameter(spelled)+")", 1))
		}
	}
	return filters
}

// files goes from the shallow to the deep. Unlike an order by name, that holds however a path's letters are cased.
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
			// subpath alone may let the path itself be made.
			w.deny(right.operations, slices.Concat(w.filters("literal", right.around, taken...), w.filters("subpath", right.around, taken...))...)
		}
	}

	ways, pins := slices.Concat(p.Links, []string{"/tmp", "/var", "/etc"}), slices.Clone(p.Pins)
	for _, rule := range p.Files {
		if pins = append(pins, rule.Path); rule.Access != 0 {
			ways = append(ways, filepath.Dir(rule.Path))
		}
	}
	w.comment("The ways to them.")
	w.allow("file-read*", w.filters("literal", "%", append([]string{"/"}, p.Listed...)...)...)
	w.allow("file-read-metadata", w.filters("literal", "%", withAncestors(ways)...)...)
	w.comment("A rule goes by its path, so nothing on that may be renamed, removed or made.")
	pins = slices.DeleteFunc(withAncestors(pins), func(path string) bool { return !p.mayHave(Write, path) })
	w.deny("file-write-unlink file-write-create", w.filters("literal", "%", pins...)...)
}

// mayHave spares the profile the rules that take away what was never given. It errs on the side of yes.
func (p *Policy) mayHave(right Access, path string) bool {
	// Disks ignore case, and how accents are composed.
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
