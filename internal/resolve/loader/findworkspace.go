package loader

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// findWorkspace sets the draft's workspace and its projects. If the directory that would be the workspace must not be
// one, there is none, and a note says why.
func (r *resolver) findWorkspace() error {
	r.SearchStart = cmp.Or(r.request.From, r.Dir)
	if at := r.Resolve(r.SearchStart); !at.Is(unix.S_IFDIR) || at.Path != r.SearchStart {
		return policy.Mistake(policy.Origin{}, "the project "+r.Short(r.request.From)+" is no longer where it was",
			"start again in its new place")
	}

	var dir, objection string
	if r.request.Root == "" {
		dir, objection = r.searchWorkspace()
	} else {
		root, err := r.resolveRoot(r.request.Root)
		if err != nil {
			return err
		}
		dir, objection = root.Path, r.WhyNoWorkspace(root.Path)
		r.rootLinks = root.Links
		r.Spec.IsRootNamed = objection == ""
	}
	if objection == "" {
		r.Workspace = dir
	} else {
		r.noteNoWorkspace(dir, objection)
	}

	for _, dir := range r.enclosingDirs() {
		if dir == r.Workspace || r.IsProject(dir) {
			r.Projects = append(r.Projects, dir)
		}
	}
	r.identify()
	return nil
}

// searchWorkspace returns the nearest project root at or above the start of the search, or else that start itself.
// objection says why that directory cannot be the workspace, or is empty.
func (r *resolver) searchWorkspace() (dir, objection string) {
	dir = r.SearchStart
	upward := hostfs.Upward(dir)
	marked := slices.IndexFunc(upward, r.IsProject)
	if marked >= 0 {
		dir = upward[marked]
	}

	if link := r.linkOutOfProject(); link != "" && r.request.From == "" {
		return dir, "was reached through " + r.Short(link) + ", a symlink that a command may have planted"
	}
	if objection := r.WhyNoWorkspace(dir); objection != "" {
		return dir, objection
	}
	if marked < 0 && r.NeedsMark(dir) {
		return dir, "belongs to the system or a tool, and has no .git or " + config.ProjectFile
	}
	return dir, ""
}

// linkOutOfProject returns a symlink in a project through which $PWD leads out of that project, or "".
func (r *resolver) linkOutOfProject() string {
	for _, link := range r.PWDLinks() {
		if tree := r.ExposedTree(link.Path); tree != "" && !hostfs.Within(r.Dir, tree) {
			return link.Path
		}
	}
	return ""
}

// resolveRoot finds the directory that --root names.
func (r *resolver) resolveRoot(root string) (hostfs.Location, error) {
	origin := policy.FlagOrigin("root", "")
	at, err := r.resolveSinglePath(r.Dir, root, config.FlagSyntax)
	switch {
	case err != nil:
		return at, policy.Mistake(origin, fmt.Sprintf("%q: %v", root, err), "write the path out")
	case at.IsMissing():
		return at, policy.Mistake(origin, r.Short(at.Path)+" does not exist", r.hintForMissing(at, root))
	case !at.Is(unix.S_IFDIR) || unix.Access(at.Path, unix.X_OK) != nil:
		return at, policy.Mistake(origin, r.Short(at.Path)+" is not a folder that you can enter",
			"name the project's folder")
	}
	return at, nil
}

// resolveSinglePath expands and resolves a path in which * is a plain character. A relative one starts at dir.
func (r *resolver) resolveSinglePath(dir, text string, syntax config.PathSyntax) (hostfs.Location, error) {
	path, err := r.Expand(text, syntax)
	if err != nil {
		return hostfs.Location{}, err
	}
	return r.Resolve(hostfs.Absolute(dir, strings.ReplaceAll(path, config.Wildcard, "*"))), nil
}

func (r *resolver) noteNoWorkspace(dir, objection string) {
	r.Note("no workspace, because %s %s; change to a project's folder, or name one with --root",
		r.Short(dir), objection)
}

// enclosingDirs lists the working directory, the workspace and the directories above them, the outermost first.
func (r *resolver) enclosingDirs() []string {
	dirs := slices.Concat(hostfs.Upward(r.Dir), hostfs.Upward(r.Base()))
	slices.SortFunc(dirs, hostfs.ComparePaths)
	return slices.Compact(dirs)
}
