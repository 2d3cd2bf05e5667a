package secretrules

import (
	"path"
	"path/filepath"
	"strings"

	"cordon/internal/base/hostfs"
)

// An ignoreReader tells whether .gitignore files plainly ignore a file. That spares most projects a read-only file of
// excludes. So it may miss a pattern, and gives up where it would take long, but it must not invent one.
type ignoreReader struct {
	// lines has those of the .gitignore in each directory that was looked at.
	lines map[string][]string
	// work counts the directories and the lines so far.
	work int
}

// isPlainlyIgnored reports whether a .gitignore has a simple pattern for a file in the checkout at root, and none makes
// an exception that may be for it.
func (i *ignoreReader) isPlainlyIgnored(root, file string) (isIgnored bool) {
	const maxWork, maxLineLength = 50_000, 200
	name := path.Base(file)
	for dir := filepath.Dir(file); hostfs.Within(dir, root); dir = filepath.Dir(dir) {
		if i.work > maxWork {
			return false
		}
		lines, isWhole := i.linesIn(dir)
		if !isWhole {
			return false
		}
		i.work += 1 + len(lines)
		for _, line := range lines {
			pattern, isException := strings.CutPrefix(strings.TrimRight(line, " \r"), "!")
			if isException && (len(line) > maxLineLength || matches(path.Base(pattern), name)) {
				return false
			}
			if isException || len(line) > maxLineLength || strings.ContainsAny(pattern, "[#") {
				continue
			}
			isIgnored = isIgnored || matches(strings.TrimPrefix(pattern, "**/"), name) ||
				matches(strings.TrimPrefix(pattern, "/"), file[len(dir)+1:])
		}
	}
	return isIgnored
}

func (i *ignoreReader) linesIn(dir string) (lines []string, isWhole bool) {
	const maxSize = 64 << 10
	lines, isKnown := i.lines[dir]
	if isKnown {
		return lines, true
	}
	file, err := hostfs.ReadExactly(dir+"/.gitignore", maxSize)
	if err == nil && !file.IsWhole {
		i.work += maxSize
		return nil, false
	}
	i.lines[dir] = strings.Split(file.Text, "\n") // Most directories have none.
	return i.lines[dir], true
}

func matches(pattern, name string) bool {
	isMatch, _ := path.Match(pattern, name) // A bad pattern matches nothing, for git too.
	return isMatch
}
