package loader

import (
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/config"
)

// addProjects protects and hides what the built-in files list for a project. It does so for the enclosing projects too,
// so that a command cannot get rid of their rules by creating a .git in a subdirectory.
func (r *resolver) addProjects() error {
	for _, dir := range r.Projects {
		for _, e := range r.Builtin.FS.Protect {
			r.ProtectBuiltin(r.Resolve(hostfs.Join(dir, e.Value)), "", e)
		}
		if err := r.git.AddRepository(dir); err != nil {
			return err
		}
	}
	return nil
}

// addWorkspace makes the workspace writable, unless it lies in something that a project's policy or a built-in file
// hides or protects.
func (r *resolver) addWorkspace() {
	if r.Workspace == "" {
		return
	}
	at := r.Resolve(r.Workspace)
	at.Links = r.rootLinks
	r.Candidates.KeepInPlace(at.Path)
	for _, c := range r.Candidates.All {
		if c.BindsWorkspace && c.Access == policy.Hidden && hostfs.Within(at.Path, c.Path) {
			r.noteNoWorkspace(at.Path, "is hidden by "+c.Origin.String())
			return
		}
	}
	r.Spec.Workspace = at.Path
	r.addWorkspacePart(at, policy.Origin{Source: "the workspace"})
	if gitDir, isSeparate := r.git.SeparateGitDir(at.Path); isSeparate {
		r.addWorkspacePart(r.Resolve(gitDir), policy.Origin{Source: "the workspace's git folder"})
	}
}

// addWorkspacePart makes the workspace or its git directory writable. That rule would prevail over a protection of a
// directory above it, so such a protection is repeated on it, as is one of the whole workspace.
func (r *resolver) addWorkspacePart(at hostfs.Location, origin policy.Origin) {
	for _, c := range r.Candidates.All {
		binds := c.BindsWorkspace && hostfs.Within(at.Path, c.Path)
		if binds && c.Access == policy.Hidden {
			return
		}
		givesWay := c.Applies == candidate.IfUnspecified || c.Applies == candidate.UnlessWritable
		isProtection := c.Access == policy.ReadOnly && !givesWay
		if isProtection && (binds || c.Path == r.Workspace) {
			r.Protect(at, max(c.Rank, candidate.RankWorkspace), c.Origin)
		}
	}
	rule := policy.Rule{Access: policy.Writable, Origin: origin}
	r.Candidates.Add(at, candidate.Candidate{Rule: rule, Rank: candidate.RankWorkspace})
}

// isWorkspacePart reports whether c is a grant of [resolver.addWorkspacePart].
func isWorkspacePart(c candidate.Candidate) bool {
	return c.Rank == candidate.RankWorkspace && c.Access == policy.Writable
}

func emptiesWorkspace(l *config.Layer) bool { return len(l.Entries(config.KeyEmptyWorkspace)) > 0 }

// emptyWorkspace puts a private directory in the workspace's place if a layer asks for that, and drops what cordon
// would show in it unasked. It must come last: other runs do write there, so each part has to take it as writable.
func (r *resolver) emptyWorkspace(layers []*config.Layer) {
	i := slices.IndexFunc(layers, emptiesWorkspace)
	if i < 0 || r.Spec.Workspace == "" {
		return
	}
	asking := layers[i]
	if asking.Project != "" {
		r.Note("%s extends strict, so the workspace is empty and nothing is kept",
			r.Short(hostfs.Join(asking.Project, config.ProjectFile)))
	}
	r.Candidates.Remove(func(c candidate.Candidate) bool {
		isUnaskedGrant := c.Optional && c.Applies != candidate.IfWritable
		return isWorkspacePart(c) || (isUnaskedGrant && hostfs.Within(c.Path, r.Spec.Workspace))
	})
	rule := policy.Rule{Access: policy.Private, Origin: asking.Entries(config.KeyEmptyWorkspace)[0].Origin}
	r.Candidates.Add(r.Resolve(r.Spec.Workspace), candidate.Candidate{Rule: rule, Rank: candidate.RankWorkspace})
}
