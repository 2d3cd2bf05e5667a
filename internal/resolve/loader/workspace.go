package loader

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// findWorkspace sets the workspace: root if given, else the nearest marked
// folder, else the working directory. An unfit one leaves none, with a note.
// from, if given, stands for the working directory.
func (r *resolver) findWorkspace(root, from string) error {
	r.from = cmp.Or(from, r.Dir)
	if at := r.Resolve(r.from); !at.Is(unix.S_IFDIR) || at.Path != r.from {
		return policy.Mistake(policy.Origin{}, "the project "+r.Short(from)+" is no longer where it was", "start again in its new place")
	}
	chosen, objection := r.from, ""
	dirs := hostfs.Upward(r.from)
	if root != "" {
		at, err := r.locateRoot(root)
		if err != nil {
			return err
		}
		chosen, objection, r.rootLinks = at.Path, r.unfit(at.Path), at.Links
	} else if i := slices.IndexFunc(dirs, r.isProject); i >= 0 {
		chosen = dirs[i]
		objection = r.unfit(chosen)
	} else if objection = r.unfit(chosen); objection == "" {
		objection = r.unfitUnmarked(chosen)
	}
	if link := r.strayLink(); link != "" && root == "" && from == "" {
		objection = "was reached through " + r.Short(link) + ", a symlink that a command may have planted"
	}

	if objection == "" {
		r.workspace = chosen
	} else {
		r.noWorkspace(chosen, objection)
	}
	for _, dir := range r.enclosing() {
		if dir == r.workspace || r.isProject(dir) {
			r.projects = append(r.projects, dir)
		}
	}
	return nil
}

func (r *resolver) noWorkspace(dir, objection string) {
	r.note("no workspace, because %s %s; change to a project's folder, or name one with --root", r.Short(dir), objection)
}

func (r *resolver) locateRoot(root string) (hostfs.Location, error) {
	origin := policy.FlagOrigin("root", "")
	path, err := r.Expand(root, config.FlagSyntax)
	if err != nil {
		return hostfs.Location{}, policy.Mistake(origin, fmt.Sprintf("%q: %v", root, err), "write the path out")
	}
	at := r.Resolve(hostfs.Absolute(r.Dir, strings.ReplaceAll(path, config.Wildcard, "*")))
	switch {
	case at.IsMissing():
		return at, policy.Mistake(origin, r.Short(at.Path)+" does not exist", r.hintForMissing(at, config.Entry{Value: root}))
	case !at.Is(unix.S_IFDIR) || unix.Access(at.Path, unix.X_OK) != nil:
		return at, policy.Mistake(origin, r.Short(at.Path)+" is not a folder that you can enter", "name the project's folder")
	}
	return at, nil
}

// isProject reports whether dir is marked as a project's root. A mark in the
// home or a system folder, such as a repository of dotfiles, does not count.
func (r *resolver) isProject(dir string) bool {
	if hostfs.Within(r.Home, dir) || slices.Contains(r.never, dir) {
		return false
	}
	return r.Lstat(hostfs.Join(dir, ".git")).Err == nil || r.Lstat(hostfs.Join(dir, config.ProjectFile)).Err == nil
}

// unfit says why dir can never be a workspace, or returns "".
func (r *resolver) unfit(dir string) string {
	switch {
	case dir == r.Home:
		return "is the home folder"
	case hostfs.Within(r.Home, dir):
		return "holds the home folder"
	case slices.Contains(r.never, dir) || hostfs.Within(dir, "/proc") || hostfs.Within(dir, "/dev") && !hostfs.Within(dir, "/dev/shm"):
		return "is a system folder"
	case slices.Contains(r.toolFolders, dir):
		return "holds a toolchain or secrets"
	case r.isOwn(dir):
		return "belongs to cordon"
	}
	return ""
}

// unfitUnmarked says why a folder that nothing marks as a project is probably
// none, or returns "".
func (r *resolver) unfitUnmarked(dir string) string {
	inSystem := filepath.Dir(dir) == "/home"
	r.eachBuiltin(r.builtin.Workspace.MarkedOnly, func(at hostfs.Location, _ config.Entry) { inSystem = inSystem || hostfs.Within(dir, at.Path) })
	if inSystem || slices.ContainsFunc(r.toolFolders, func(tool string) bool {
		return hostfs.Within(tool, dir) || hostfs.Within(dir, tool) && !hostfs.Within(r.Home, tool)
	}) {
		return "belongs to the system or a tool, and has no .git or " + config.ProjectFile
	}
	return ""
}

// claimProjects protects and hides what the built-in files list for a project.
// It covers the enclosing ones too, so that a planted sub/.git sheds nothing.
func (r *resolver) claimProjects() error {
	for _, dir := range r.projects {
		for _, e := range r.builtin.FS.Protect {
			r.narrow(r.Resolve(hostfs.Join(dir, e.Value)), claim{effect: protects, binds: true}, policy.BuiltinOrigin(e))
		}
		if err := r.claimRepository(dir); err != nil {
			return err
		}
		if err := r.claimDotenv(dir); err != nil {
			return err
		}
	}
	if slices.Contains(r.projects, r.Dir) {
		return nil
	}
	return r.claimDotenv(r.Dir)
}

// claimWorkspace makes the workspace writable, unless it lies inside something
// that a project file or a built-in one hides or protects.
func (r *resolver) claimWorkspace() error {
	if r.workspace == "" {
		return nil
	}
	at, origin := r.Resolve(r.workspace), policy.Origin{Source: "the workspace"}
	at.Links = r.rootLinks
	r.pins = append(r.pins, at.Path)
	for _, c := range r.claims {
		if c.binds && c.Access == policy.Hidden && hostfs.Within(at.Path, c.Path) {
			r.noWorkspace(at.Path, "is hidden by "+c.Origin.String())
			return nil
		}
	}
	r.spec.Workspace = at.Path
	r.addWritable(at, origin)
	if repo := r.repositories[at.Path]; repo.pointsBack {
		r.addWritable(r.Resolve(repo.common), policy.Origin{Source: "the workspace's git folder"})
	}
	return nil
}

// emptyWorkspace puts a private folder in the workspace's place if a layer says so, and drops what
// cordon would show in it unasked. It comes last: other runs do write there, so all else must take it as writable.
func (r *resolver) emptyWorkspace(layers []*layer) {
	i := slices.IndexFunc(layers, func(l *layer) bool { return len(l.Entries(config.KeyEmptyWorkspace)) > 0 })
	if i < 0 || r.spec.Workspace == "" {
		return
	}
	if project := layers[i].Project; project != "" {
		r.note("%s extends strict, so the workspace is empty and nothing is kept", r.Short(hostfs.Join(project, config.ProjectFile)))
	}
	r.claims = slices.DeleteFunc(r.claims, func(c claim) bool {
		return c.rank == rankWorkspace && c.Access == policy.Writable || c.optional && c.effect != protects && hostfs.Within(c.Path, r.spec.Workspace)
	})
	r.add(r.Resolve(r.spec.Workspace), claim{Rule: policy.Rule{Access: policy.Private}, rank: rankWorkspace}, layers[i].Entries(config.KeyEmptyWorkspace)[0].Origin)
}

// addWritable grants a part of the project, and repeats on it any protection
// that covers it or the whole workspace, which it would otherwise override.
func (r *resolver) addWritable(at hostfs.Location, origin policy.Origin) {
	for _, c := range r.claims {
		covers := c.binds && hostfs.Within(at.Path, c.Path)
		if covers && c.Access == policy.Hidden {
			return
		}
		if c.Access == policy.ReadOnly && c.effect != offers && (covers || c.Path == r.workspace) {
			r.narrow(at, claim{effect: protects, rank: max(c.rank, rankWorkspace)}, c.Origin)
		}
	}
	r.add(at, claim{Rule: policy.Rule{Access: policy.Writable}, rank: rankWorkspace}, origin)
}
