package config

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// A Host is where cordon was called: the caller's environment and directories, and a cache of the paths looked up.
type Host struct {
	*hostfs.Resolver
	Env map[string]string
	// Dir is the real path of the working directory, and Home that of the home directory.
	Dir, Home string
	// HomeName is the home directory as the user knows it, which may lead through a symlink.
	HomeName string
	// ConfigDir, StateDir and CacheDir are cordon's own directories. Symlinks in them are not resolved.
	ConfigDir, StateDir, CacheDir string
	// Snapshot, unless it is nil, records the policy files that are read, or supplies them.
	Snapshot *Snapshot
	// Checkout is the project, once the loader has found it.
	Checkout Checkout
}

// The XDG directories lie here under the home directory, unless a variable says otherwise.
const (
	UsualConfigDir = ".config"
	UsualStateDir  = ".local/state"
	UsualCacheDir  = ".cache"
)

// NewHost returns the host for a caller in dir. An empty dir stands for the working directory of this process.
func NewHost(dir string, environ []string) (*Host, error) {
	if dir == "" {
		var err error
		// os.Getwd would return $PWD, which may lead through a symlink.
		if dir, err = unix.Getwd(); err != nil {
			return nil, fmt.Errorf("cannot find the working directory: %w", os.NewSyscallError("getcwd", err))
		}
	}
	h := &Host{Resolver: hostfs.NewResolver(256), Env: parseEnviron(environ)}
	here := h.Resolve(dir)
	if here.Err != nil || unix.Access(here.Path, unix.X_OK) != nil {
		return nil, policy.Mistake(policy.Origin{}, "cannot look into the working directory "+dir,
			"change to a folder of your own")
	}
	h.Dir = here.Path

	if !filepath.IsAbs(h.Env["HOME"]) {
		account, err := user.Current()
		if err != nil || !filepath.IsAbs(account.HomeDir) {
			return nil, policy.Mistake(policy.Origin{}, "cannot tell where the home folder is",
				"set HOME to its absolute path")
		}
		h.Env["HOME"] = account.HomeDir
	}
	h.HomeName = h.Env["HOME"]
	h.Home = h.Resolve(h.HomeName).Path
	h.ConfigDir = h.ownDir("XDG_CONFIG_HOME", UsualConfigDir)
	h.StateDir = h.ownDir("XDG_STATE_HOME", UsualStateDir)
	h.CacheDir = h.ownDir("XDG_CACHE_HOME", UsualCacheDir)
	return h, nil
}

// parseEnviron keeps the first value of a variable that is listed twice, as getenv does.
func parseEnviron(environ []string) map[string]string {
	env := make(map[string]string, len(environ))
	for _, pair := range environ {
		name, value, isPair := strings.Cut(pair, "=")
		_, isDuplicate := env[name]
		if isPair && !isDuplicate {
			env[name] = value
		}
	}
	return env
}

// ownDir returns cordon's directory inside one of the XDG directories.
func (h *Host) ownDir(variable, usual string) string {
	if base := h.Env[variable]; filepath.IsAbs(base) {
		return hostfs.Join(base, "cordon")
	}
	return hostfs.Join(h.HomeName, usual+"/cordon")
}

// Short writes a path as the user would, with ~ for the home directory.
func (h *Host) Short(path string) string { return hostfs.Shorten(path, h.Home) }
