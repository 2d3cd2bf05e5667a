package loader

import (
	"path/filepath"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/resolve/config"
)

// A host adds the loader's own questions about the disk to a [config.Host].
type host struct{ *config.Host }

// pwdLinks are the symlinks by which the caller's shell knows the working directory.
func (h *host) pwdLinks() []hostfs.Link {
	if pwd := h.Env["PWD"]; filepath.IsAbs(pwd) {
		if at := h.Resolve(pwd); at.Path == h.Dir {
			return at.Links
		}
	}
	return nil
}

// fromHome expands the ~/ of a path in another tool's settings.
func (h *host) fromHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return hostfs.Join(h.HomeName, rest)
	}
	return path
}
