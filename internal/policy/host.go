package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// A host is the caller's side of a run: its environment and its folders.
type host struct {
	*disk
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
	h := &host{disk: newDisk(256), env: make(map[string]string, len(environ))}
	for _, pair := range environ {
		name, value, ok := strings.Cut(pair, "=")
		if _, seen := h.env[name]; ok && !seen {
			h.env[name] = value
		}
	}
	here := h.locate(dir)
	if err := here.err; err != nil || unix.Access(here.path, unix.X_OK) != nil {
		return nil, mistake(Origin{}, "cannot look into the working directory "+dir, "change to a folder of your own")
	}
	h.dir = here.path

	if h.homeName = h.env["HOME"]; !filepath.IsAbs(h.homeName) {
		account, err := user.Current()
		if err != nil || !filepath.IsAbs(account.HomeDir) {
			return nil, mistake(Origin{}, "cannot tell where the home folder is", "set HOME to its absolute path")
		}
		h.homeName = account.HomeDir
		h.env["HOME"] = h.homeName
	}
	h.home = h.locate(h.homeName).path
	h.configDir = h.ownFolder("XDG_CONFIG_HOME", usualConfig)
	h.stateDir = h.ownFolder("XDG_STATE_HOME", usualState)
	h.cacheDir = h.ownFolder("XDG_CACHE_HOME", usualCache)
	return h, nil
}

func (h *host) ownFolder(variable, fallback string) string {
	if base := h.env[variable]; filepath.IsAbs(base) {
		return inside(base, "cordon")
	}
	return inside(h.homeName, fallback+"/cordon")
}

// pwdLinks are the symlinks by which the caller's shell knows the working directory.
func (h *host) pwdLinks() []Link {
	if pwd := h.env["PWD"]; filepath.IsAbs(pwd) {
		if at := h.locate(pwd); at.path == h.dir {
			return at.links
		}
	}
	return nil
}

// fromHome expands the ~/ of a path in another tool's settings.
func (h *host) fromHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return inside(h.homeName, rest)
	}
	return path
}

// short writes a path as the user would.
func (h *host) short(path string) string { return Shorten(path, h.home) }

// Shorten writes a path under home with ~.
func Shorten(path, home string) string {
	if home != "/" && Within(path, home) {
		return "~" + path[len(home):]
	}
	return path
}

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
