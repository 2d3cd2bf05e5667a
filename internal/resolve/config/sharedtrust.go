package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
)

// Trust holds across a repository's worktrees and branches. Each branch on which the user has trusted a policy has a
// pin, and a policy is trusted if any of them matches. Trusting a changed file replaces the pin of its branch, so that
// an older and wider version does not stay trusted for ever.

// A Checkout is a project with the id of its repository.
type Checkout struct{ Dir, Repository string }

func (h *Host) repositoryPinDir() string {
	return hostfs.Join(h.StateDir, "shared-trust/"+h.Checkout.Repository)
}

// branchPinPath returns the pin of what is checked out now. A command can write HEAD, but that only chooses which of
// the repository's pins the user's next "cordon trust" replaces.
func (h *Host) branchPinPath() string {
	project := h.Checkout.Dir
	gitDir := cmp.Or(gitrepo.GitFileTarget(project), hostfs.Join(project, gitrepo.DotGit))
	head, _ := hostfs.Read(gitDir+"/HEAD", unix.PathMax) // A project without git has one pin.
	return h.repositoryPinDir() + "/" + store.LongName(project+"\x00"+head) + ".json"
}

// portableDigest is [Chain.digest] with the project's own files named from its root, so that it is the same in each
// worktree. If a relative path leaves the project, the policy means the same only in worktrees that lie side by side.
func (c Chain) portableDigest(project string) string {
	var text []byte
	for _, f := range c {
		if f.IsBuiltin {
			continue
		}
		name := strings.TrimPrefix(f.Location.Path, project+"/")
		text = fmt.Appendf(text, "%s\x00%d\x00%s", name, len(f.Text), f.Text)
		if f.hasUpwardPath() {
			text = fmt.Appendf(text, "\x00%s\x00", filepath.Dir(project))
		}
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text))
}

// hasUpwardPath reports whether a setting that needs trust has a path with "..".
func (d *Document) hasUpwardPath() bool {
	goesUp := func(e Entry) bool {
		names := strings.FieldsFunc(e.Value, func(r rune) bool { return r == '/' || r == ' ' || r == '\'' })
		return slices.Contains(names, "..")
	}
	for name, entries := range d.entries {
		if keyNamed(name).untrusted != keep && slices.ContainsFunc(entries, goesUp) {
			return true
		}
	}
	return false
}

func (h *Host) isTrustedInRepository(project string, chain Chain) bool {
	if project != h.Checkout.Dir {
		return false
	}
	digest := chain.portableDigest(project)
	for _, stored := range readPins(h.repositoryPinDir()) {
		if stored.Digest == digest {
			return true
		}
	}
	return false
}

// readPins returns the pins in a directory, by their paths. What cannot be read trusts nothing, and is left out.
func readPins(dir string) map[string]pin {
	pins := map[string]pin{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := dir + "/" + entry.Name()
		var stored pin
		if filepath.Ext(path) == ".json" && store.ReadJSON(path, MaxFileSize, &stored) == nil {
			pins[path] = stored
		}
	}
	return pins
}

// WithdrawTrust removes every pin of the checkout's repository, and reports whether there was one.
// repositoryOf returns the id of the repository of any project.
func (h *Host) WithdrawTrust(repositoryOf func(project string) string) (wasTrusted bool, err error) {
	paths := []string{h.repositoryPinDir(), h.pinPath(h.Checkout.Dir)}
	for path, stored := range readPins(hostfs.Join(h.StateDir, "trust")) {
		if filepath.IsAbs(stored.Project) && repositoryOf(stored.Project) == h.Checkout.Repository {
			paths = append(paths, path)
		}
	}
	// A worktree that has been deleted could be made again at its old path.
	for _, stored := range readPins(h.repositoryPinDir()) {
		if !hostfs.Exists(stored.Project) {
			paths = append(paths, h.pinPath(stored.Project))
		}
	}
	for _, path := range paths {
		wasTrusted = wasTrusted || hostfs.Exists(path)
		err = errors.Join(err, os.RemoveAll(path))
	}
	if err != nil {
		return false, fmt.Errorf("cannot withdraw the trust: %w", err)
	}
	return wasTrusted, nil
}
