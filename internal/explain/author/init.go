// Package author writes a project's .cordon.toml for the user.
//
// [Init] writes the first one for "cordon init": init.go searches the project, mirrors.go asks the user's tools where
// they get packages, and template.go words the file. [Amend] adds the rules that "cordon learn" has proposed.
package author

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/secret"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/loader"
	"cordon/policies"
)

// maxMatches bounds how many matches of a pattern are taken from one file.
const maxMatches = 100

// Findings are what [Init] has found in a project.
type Findings struct {
	// File is the policy that was written, named as the user would name it.
	File string
	// Toolchains holds the sorted names of the toolchains that the project uses.
	Toolchains []string
	// Hidden holds the secrets that the policy hides, relative to the project.
	Hidden []string
	// Mirrors would allow the hosts from which the user's tools get packages. The policy has them in comments.
	Mirrors []policy.Grant
	Notes   []string

	// mirrorVariables would lead the confined tools to those hosts.
	mirrorVariables []mirrorSetting
	// neighbours are the sorted directories outside the project that its manifests refer to.
	neighbours []string
}

// An inspector fills in the findings for one project.
type inspector struct {
	project *loader.Project
	Findings
}

// Init writes a first policy for the project. The policy only narrows, and so needs no trust.
func Init(project *loader.Project) (*Findings, error) {
	if project.Workspace == "" {
		return nil, policy.Mistake(policy.Origin{}, project.Objection, "")
	}
	path := hostfs.Join(project.Workspace, config.ProjectFile)
	in := &inspector{project: project, Findings: Findings{File: project.Short(path)}}
	errExists := policy.Mistake(policy.Origin{}, in.File+" exists already", "edit it, or let cordon learn add to it")
	if project.HasProjectFile(project.Workspace) {
		return nil, errExists
	}
	if err := in.search(); err != nil {
		return nil, err
	}
	in.findMirrors()

	switch err := createFile(path, in.firstPolicy()); {
	case errors.Is(err, fs.ErrExist):
		return nil, errExists
	case err != nil:
		return nil, fmt.Errorf("cannot write %s: %s", in.File, hostfs.Cause(err))
	}
	return &in.Findings, nil
}

// createFile writes a new file, and leaves none behind if that fails.
func createFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644) //nolint:gosec // it is to be committed
	if err != nil {
		return err
	}
	_, writeErr := file.WriteString(text)
	if err := errors.Join(writeErr, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// search looks at the project's manifests and files of settings.
func (in *inspector) search() error {
	var names []string
	for _, toolchain := range policies.Projects.Toolchains {
		names = slices.Concat(names, toolchain.Markers.Values(), toolchain.Settings.Values())
	}
	found, err := in.project.Survey(names)
	if err != nil {
		return err
	}
	for _, dir := range found.Unlistable {
		in.Notes = append(in.Notes, "cannot look for secrets in "+in.project.Short(dir))
	}
	for _, entry := range found.Entries {
		if !entry.Type.IsDir() {
			in.checkForManifest(entry.Path)
			in.checkForSecret(entry.Path)
		}
	}
	return nil
}

// checkForManifest records the toolchain whose manifest the file is, and the directories that the manifest names.
func (in *inspector) checkForManifest(path string) {
	for _, toolchain := range policies.Projects.Toolchains {
		if toolchain.Markers.Matches(filepath.Base(path)) {
			in.Toolchains = sortedWith(in.Toolchains, toolchain.Name)
			in.neighbours = sortedWith(in.neighbours, in.neighboursOf(path)...)
		}
	}
}

// neighboursOf finds the directories outside the project that a manifest names by a relative path.
func (in *inspector) neighboursOf(manifest string) []string {
	text, _ := hostfs.Read(manifest, config.MaxFileSize) // A file that cannot be read names nothing.
	var found []string
	for _, relative := range regexp.MustCompile(`(?:\.\./)+[\w.@-][\w./@-]*`).FindAllString(text, maxMatches) {
		at := in.project.Resolve(hostfs.Join(filepath.Dir(manifest), relative))
		isOutside := !hostfs.Within(at.Path, in.project.Workspace)
		if at.Is(unix.S_IFDIR) && isOutside && in.project.CouldBeWorkspace(at.Path) {
			found = append(found, at.Path)
		}
	}
	return found
}

// checkForSecret records the file if it holds a secret that cordon would not hide by itself.
func (in *inspector) checkForSecret(path string) {
	// Content that is in git's index is no secret.
	if isSecretSettings(path) && !in.project.IsInIndex(path) {
		in.Hidden = append(in.Hidden, path[len(in.project.Workspace)+1:])
	}
}

// isSecretSettings reports whether the file holds a toolchain's settings, and seems to have a secret among them.
func isSecretSettings(path string) bool {
	for _, toolchain := range policies.Projects.Toolchains {
		if toolchain.Settings.Matches(filepath.Base(path)) {
			text, _ := hostfs.Read(path, config.MaxFileSize) // A command cannot read such a file either.
			return secret.InSettings(text)
		}
	}
	return false
}

// usedToolchains returns what is known about the project's toolchains, in the order of their names.
func (in *inspector) usedToolchains() []policies.ProjectToolchain {
	var used []policies.ProjectToolchain
	for _, name := range in.Toolchains {
		for _, toolchain := range policies.Projects.Toolchains {
			if toolchain.Name == name {
				used = append(used, toolchain)
			}
		}
	}
	return used
}

// sortedWith returns the sorted union of list and more.
func sortedWith(list []string, more ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(list, more...))))
}
