package glob

import "strings"

// Match reports whether name fits pattern, in which star stands for any text.
func Match(pattern, star, name string) bool {
	prefix, pattern, wild := strings.Cut(pattern, star)
	name, ok := strings.CutPrefix(name, prefix)
	if !ok || !wild {
		return ok && name == ""
	}
	for {
		var part string
		if part, pattern, wild = strings.Cut(pattern, star); !wild {
			return strings.HasSuffix(name, part)
		}
		if _, name, ok = strings.Cut(name, part); !ok {
			return false
		}
	}
}
