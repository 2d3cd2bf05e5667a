package loader

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// A host is the caller's side of a run: its environment and its folders.
type host struct {
	*hostfs.Resolver
	env  map[string]string
	dir  string
	home string
	// homeName is the home as the user knows it, perhaps through a symlink.
	homeName string
	// cordon's own folders, as named.
	configDir, stateDir, cacheDir string
	snapshot                      *Snapshot
}

// Where the XDG folders are, under the home, unless a variable says otherwise.
const (
	usualConfig = ".config"
	usualState  = ".local/state"
	usualCache  = ".cache"
)

func newHost(dir string, environ []string) (*host, error) {
	h := &host{Resolver: hostfs.NewResolver(256), env: make(map[string]string, len(environ))}
	for _, pair := range environ {
		name, value, ok := strings.Cut(pair, "=")
		if _, seen := h.env[name]; ok && !seen {
			h.env[name] = value
		}
	}
	here := h.Resolve(dir)
	if err := here.Err; err != nil || unix.Access(here.Path, unix.X_OK) != nil {
		return nil, policy.Mistake(policy.Origin{}, "cannot look into the working directory "+dir, "change to a folder of your own")
	}
	h.dir = here.Path

	if h.homeName = h.env["HOME"]; !filepath.IsAbs(h.homeName) {
		account, err := user.Current()
		if err != nil || !filepath.IsAbs(account.HomeDir) {
			return nil, policy.Mistake(policy.Origin{}, "cannot tell where the home folder is", "set HOME to its absolute path")
		}
		h.homeName = account.HomeDir
		h.env["HOME"] = h.homeName
	}
	h.home = h.Resolve(h.homeName).Path
	h.configDir = h.ownFolder("XDG_CONFIG_HOME", usualConfig)
	h.stateDir = h.ownFolder("XDG_STATE_HOME", usualState)
	h.cacheDir = h.ownFolder("XDG_CACHE_HOME", usualCache)
	return h, nil
}

func (h *host) ownFolder(variable, fallback string) string {
	if base := h.env[variable]; filepath.IsAbs(base) {
		return hostfs.Join(base, "cordon")
	}
	return hostfs.Join(h.homeName, fallback+"/cordon")
}

// pwdLinks are the symlinks by which the caller's shell knows the working directory.
func (h *host) pwdLinks() []hostfs.Link {
	if pwd := h.env["PWD"]; filepath.IsAbs(pwd) {
		if at := h.Resolve(pwd); at.Path == h.dir {
			return at.Links
		}
	}
	return nil
}

// fromHome expands the ~/ of a path in another tool's settings.
func (h *host) fromHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return hostfs.Join(h.homeName, rest)
	}
	return path
}

// short writes a path as the user would.
func (h *host) short(path string) string { return hostfs.Shorten(path, h.home) }

// fileNameFor names the file in which cordon keeps something about path.
func fileNameFor(path string) string {
	sum := sha256.Sum256([]byte(path))
	return hex.EncodeToString(sum[:16])
}

// workingDirectory asks the kernel, since $PWD may name it through a symlink.
func workingDirectory() (string, error) {
	dir, err := unix.Getwd()
	if err != nil {
		return "", fmt.Errorf("cannot find the working directory: %w", os.NewSyscallError("getcwd", err))
	}
	return dir, nil
}
