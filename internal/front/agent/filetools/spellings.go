package filetools

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
)

// interpretations lists every absolute path that an agent may take text for. Agents repair the paths that models
// write, each in its own way and order, so this applies every known repair to the result of every other.
func interpretations(text, dir, home string) (paths []string, err error) {
	const maxSpellings = 64
	spellings := []string{text}
	for i := 0; i < len(spellings); i++ {
		if filepath.IsAbs(spellings[i]) {
			paths = append(paths, spellings[i])
		}
		for _, repaired := range repairs(spellings[i], dir, home) {
			if repaired != "" && !slices.Contains(spellings, repaired) {
				spellings = append(spellings, repaired)
			}
		}
		if len(spellings) > maxSpellings {
			return nil, refusal(fmt.Sprintf("%q can be read in too many ways; write the path plainly", text))
		}
	}
	return paths, nil
}

// repairs returns what one step of some agent's path handling can make of text. Some results may be empty.
func repairs(text, dir, home string) []string {
	decoded, _ := url.PathUnescape(text) // Text with a malformed escape gives "".
	results := []string{
		decoded,
		strings.TrimSpace(text),
		strings.Trim(text, `"'`),
		strings.ReplaceAll(text, `\`, "/"),
		strings.ReplaceAll(text, `\`, ""),
		strings.TrimPrefix(text, "file://"),
		hostfs.Absolute(dir, text),
		filepath.Clean(text),
	}
	// Users mention a file as @PATH, and models copy that.
	if rest, isMention := strings.CutPrefix(text, "@"); isMention {
		results = append(results, rest, strings.TrimLeft(rest, `/\`))
	}
	if text == "~" || strings.HasPrefix(text, "~/") {
		results = append(results, home+text[1:])
	}
	if filepath.IsAbs(text) {
		results = append(results, hostfs.RealPath(text))
	}
	return results
}
