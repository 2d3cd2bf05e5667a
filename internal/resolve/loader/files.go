package loader

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/config"
)

// grantingKeys are the keys under [fs] that give access.
var grantingKeys = []struct {
	name   string
	access policy.Access
}{
	{config.KeyRead, policy.ReadOnly},
	{config.KeyWrite, policy.Writable},
	{config.KeyCache, policy.Cached},
	{config.KeySockets, policy.Socket},
	{config.KeyDevices, policy.Device},
}

// addLayer adds the candidates of one layer's [fs] table.
func (r *resolver) addLayer(l *config.Layer, rank candidate.Rank) error {
	for _, key := range grantingKeys {
		for _, e := range l.Entries(key.name) {
			if err := r.addGrant(l, e, key.access, rank); err != nil {
				return err
			}
		}
	}
	for _, e := range l.Entries(config.KeyProtect) {
		if err := r.addRestriction(l, e, r.Candidates.Protect, candidate.Candidate{Rank: rank}); err != nil {
			return err
		}
	}
	for _, e := range l.Entries(config.KeyHide) {
		if err := r.addRestriction(l, e, r.Candidates.Hide, candidate.Candidate{Rank: rank}); err != nil {
			return err
		}
	}
	return nil
}

// expandEntry expands an entry's path. It reports false, with no error, if an untrusted file may not use that path.
func (r *resolver) expandEntry(l *config.Layer, e config.Entry) (path string, isAllowed bool, err error) {
	path, err = r.Expand(e.Value, l.Syntax)
	return r.checkExpanded(l, e, path, err)
}

// expandAtAnyDepth is [resolver.expandEntry] for a key whose paths may have **.
func (r *resolver) expandAtAnyDepth(l *config.Layer, e config.Entry) (path string, isAllowed bool, err error) {
	path, err = r.ExpandAtAnyDepth(e.Value, l.Syntax)
	if err != nil || !strings.Contains(path, config.AnyDepth) {
		return r.checkExpanded(l, e, path, err)
	}
	if err := checkAnyDepth(path, e); err != nil {
		return "", false, err
	}
	path = withoutTrailingAnyDepth(path)
	if l.IsUntrusted() {
		// As below, an untrusted file may not search outside its project.
		start, _, _ := strings.Cut(hostfs.Absolute(l.Dir, path), config.Wildcard)
		isInside := hostfs.Within(r.Resolve(start).Path, l.Project) && !strings.Contains(path, "..")
		return path, isInside, nil
	}
	return path, true, nil
}

// checkExpanded takes the result of expanding an entry's path.
func (r *resolver) checkExpanded(l *config.Layer, e config.Entry, path string, err error) (string, bool, error) {
	switch {
	case errors.Is(err, config.ErrUntrusted):
		return "", false, nil
	case errors.Is(err, config.ErrUnset):
		return "", false, policy.Mistake(e.Origin, fmt.Sprintf("%q: %v", e.Value, err),
			"set the variable or remove the path; in a policy file, $$ is a plain $")
	case err != nil:
		return "", false, policy.Mistake(e.Origin, fmt.Sprintf("%q: %v", e.Value, err), "write the path out")
	}
	if l.IsUntrusted() && strings.Contains(path, config.Wildcard) {
		// A pattern that matches outside the project would make cordon explain list the user's files.
		for _, at := range r.Find(hostfs.Absolute(l.Dir, path)) {
			if !hostfs.Within(at.Path, l.Project) {
				return "", false, nil
			}
		}
	}
	return path, true, nil
}

// addGrant adds an entry of one of the grantingKeys.
func (r *resolver) addGrant(l *config.Layer, e config.Entry, access policy.Access, rank candidate.Rank) error {
	if l.NarrowsOnly {
		r.addNarrowingGrant(l, e, access, rank)
		return nil
	}
	path, isAllowed, err := r.expandEntry(l, e)
	if err != nil {
		return err
	}
	if !isAllowed {
		l.Ignore(e)
		return nil
	}
	found := r.Find(hostfs.Absolute(l.Dir, path))
	if len(found) == 0 && access != policy.Device { // Not every machine has the same devices.
		return policy.Mistake(e.Origin, fmt.Sprintf("nothing matches %q", e.Value),
			"create it first, or correct the pattern")
	}
	for _, at := range found {
		if cause, advice := r.whyNotGrantable(at, access, e.Value); cause != "" {
			return policy.Mistake(e.Origin, r.Short(at.Path)+" "+cause, advice)
		}
		r.Candidates.Add(at, candidate.Candidate{Rule: policy.Rule{Access: access, Origin: e.Origin}, Rank: rank})
	}
	return nil
}

// addNarrowingGrant is for a layer that may only narrow. Of fs.read there remains that it makes a writable path
// read-only. Every other grant is ignored.
func (r *resolver) addNarrowingGrant(l *config.Layer, e config.Entry, access policy.Access, rank candidate.Rank) {
	if access != policy.ReadOnly {
		l.Ignore(e)
		return
	}
	path, isAllowed, err := r.expandEntry(l, e)
	if err != nil || !isAllowed {
		l.Ignore(e)
		return
	}
	for _, at := range r.Find(hostfs.Absolute(l.Dir, path)) {
		r.Protect(at, rank, e.Origin)
		if !hostfs.Within(at.Path, l.Project) {
			l.Ignore(e)
		}
	}
}

// A restrictFunc is [candidate.Set.Hide] or [candidate.Set.Protect].
type restrictFunc func(hostfs.Location, candidate.Candidate)

// addRestriction calls restrict with c for every path that an entry names.
func (r *resolver) addRestriction(l *config.Layer, e config.Entry, restrict restrictFunc, c candidate.Candidate) error {
	path, isAllowed, err := r.expandAtAnyDepth(l, e)
	if err != nil {
		return err
	}
	if !isAllowed {
		l.Ignore(e)
		return nil
	}

	// A relative path in a policy that is for any project applies in each enclosing project. Otherwise a command could
	// get rid of the rule by creating a .git in a subdirectory.
	dirs := []string{l.Dir}
	isForAnyProject := l.Project == "" && l.Syntax != config.FlagSyntax
	if isForAnyProject && !filepath.IsAbs(path) && !strings.HasPrefix(path, "..") {
		dirs = append(dirs, r.Projects...)
	}

	c.Origin = e.Origin
	exists := false
	for _, dir := range slices.Compact(dirs) {
		apply := func(at hostfs.Location) {
			isInEnclosingProject := dir != l.Dir && at.Path != dir
			c.BindsWorkspace = hostfs.Within(at.Path, l.Project) || isInEnclosingProject
			restrict(at, c)
		}
		if strings.Contains(path, config.AnyDepth) {
			r.addDeepPattern(hostfs.Absolute(dir, path), apply)
			exists = adviceOnSpelling(e.Value) == "" // Whether it matches is known only after the survey.
			continue
		}
		for _, at := range r.Find(hostfs.Absolute(dir, path)) {
			apply(at)
			exists = exists || !at.IsMissing()
		}
	}
	if exists {
		return nil
	}
	return r.checkUnmatchedRestriction(l, e, path)
}
