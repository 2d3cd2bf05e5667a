package loader

import (
	"path/filepath"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/resolve/config"
)

// find locates an absolute, expanded path, or every match of its wildcards. A
// folder that cannot be listed is returned with its error.
func (h *host) find(pattern string) []hostfs.Location {
	at := strings.Index(pattern, config.Wildcard)
	if at < 0 {
		return []hostfs.Location{h.Resolve(pattern)}
	}
	dirName, start := filepath.Split(pattern[:at])
	end, rest, _ := strings.Cut(pattern[at:], "/")
	dir := h.Resolve(dirName)
	var names []string
	if dir.Err == nil {
		dir.Reached = dir.Path
		names, dir.Err = h.matchingNames(dir.Path, []string{start + end})
	}
	if dir.IsMissing() {
		return nil
	}
	if dir.Err != nil {
		return []hostfs.Location{dir}
	}
	var found []hostfs.Location
	for _, name := range names {
		for _, match := range h.find(dirName + name + "/" + rest) {
			if !match.IsMissing() {
				found = append(found, match)
			}
		}
	}
	return found
}
