package mask

import (
	"path"
	"slices"
	"strings"

	"cordon/policies"
)

// A Kind says why a name is that of a secret file, and how to read the file.
type Kind struct {
	Format Format
	// Entry is the pattern that matched.
	Entry policies.Entry
}

// NamePatterns returns patterns for [path.Match]. One of them matches each name that [Recognize] accepts.
// They also match names that it does not, such as that of any editor's copy.
func NamePatterns() []string {
	patterns := []string{"#*#"}
	for _, format := range policies.SecretFiles.Formats {
		for _, entry := range format.Names {
			patterns = append(patterns, entry.Value)
		}
	}
	for _, ending := range slices.Concat(policies.SecretFiles.Names.Copies, policies.SecretFiles.Names.BinaryCopies) {
		patterns = append(patterns, "*"+ending.Value)
	}
	return patterns
}

// Recognize reports whether a file with this base name may hold secrets. A template does not.
func Recognize(name string) (kind Kind, ok bool) {
	name, isBinary := originalOf(name)
	if _, isOrdinary := firstMatch(policies.SecretFiles.Names.Ordinary, name); isOrdinary || isTemplate(name) {
		return Kind{}, false
	}
	kind, ok = kindOf(name)
	if !isBinary {
		return kind, ok
	}
	if !ok {
		// vim puts a dot before the name.
		kind, ok = kindOf(strings.TrimPrefix(name, "."))
	}
	if ok {
		kind.Format = Closed
	}
	return kind, ok
}

func kindOf(name string) (Kind, bool) {
	for _, format := range policies.SecretFiles.Formats {
		if entry, ok := firstMatch(format.Names, name); ok {
			return Kind{Format(format.Name), entry}, true
		}
	}
	return Kind{}, false
}

func firstMatch(patterns policies.List, name string) (policies.Entry, bool) {
	for _, entry := range patterns {
		if !fitsAtEnds(entry.Value, name) {
			continue
		}
		if matches, _ := path.Match(entry.Value, name); matches {
			return entry, true
		}
	}
	return policies.Entry{}, false
}

// fitsAtEnds rules out most patterns by their first and last byte, as path.Match is slow for one with a leading star.
func fitsAtEnds(pattern, name string) bool {
	if pattern == "" || name == "" {
		return true
	}
	first, last := pattern[0], pattern[len(pattern)-1]
	fitsStart := first == name[0] || first == '*' || first == '?' || first == '[' || first == '\\'
	fitsEnd := last == name[len(name)-1] || last == '*' || last == '?' || last == ']'
	return fitsStart && fitsEnd
}

// originalOf returns the name of the file that name is a copy of, or else name itself.
func originalOf(name string) (original string, isBinary bool) {
	for {
		if rest, ok := cutEnding(name, policies.SecretFiles.Names.BinaryCopies); ok {
			name, isBinary = rest, true
		} else if rest, ok := cutEnding(name, policies.SecretFiles.Names.Copies); ok {
			name = rest
		} else if len(name) > 2 && name[0] == '#' && name[len(name)-1] == '#' {
			name = name[1 : len(name)-1]
		} else {
			return name, isBinary
		}
	}
}

func cutEnding(name string, endings policies.List) (string, bool) {
	for _, ending := range endings {
		if rest, ok := strings.CutSuffix(name, ending.Value); ok {
			return rest, true
		}
	}
	return name, false
}

// isTemplate reports whether a word such as "example" ends the name, or comes just before its extension.
// The second does not count for a key, since example.key is as likely to be the key of a site.
func isTemplate(name string) bool {
	if endsInTemplateWord(name) {
		return true
	}
	extension := path.Ext(name)
	isSettings := slices.Contains([]string{".env", ".tfvars", ".json", ".yaml", ".yml"}, extension)
	return isSettings && endsInTemplateWord(strings.TrimSuffix(name, extension))
}

func endsInTemplateWord(name string) bool {
	last := name[strings.LastIndexAny(name, ".-_")+1:]
	return slices.ContainsFunc(policies.SecretFiles.Names.Templates, func(word policies.Entry) bool {
		return strings.EqualFold(word.Value, last)
	})
}

// TemplatesOf returns the base names that a template for this file may have, in the same directory.
// [Recognize] accepts none of them.
func TemplatesOf(name string) []string {
	name, _ = originalOf(name)
	kind, _ := kindOf(name)
	originals := []string{name}
	if kind.Format == Dotenv && name != ".env" {
		originals = append(originals, ".env")
	}
	var names []string
	for _, original := range originals {
		extension := path.Ext(original)
		stem := strings.TrimSuffix(original, extension)
		for _, word := range policies.SecretFiles.Names.Templates {
			names = append(names, original+"."+word.Value)
			if original == ".env" {
				names = append(names, ".env-"+word.Value, ".env_"+word.Value, "env."+word.Value, word.Value+".env")
			} else if inner := stem + "." + word.Value + extension; stem != "" && isTemplate(inner) {
				names = append(names, inner)
			}
		}
	}
	return names
}
