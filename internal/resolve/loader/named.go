package loader

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/config"
)

// A policy file that the user names, with --policy or with extends, needs no trust. So no command may change it, not
// even in a run that does not use it. cordon keeps a list of those that lie within the reach of commands. Each line has
// the format's version and a quoted path.
const (
	namedListFile   = "named-policies"
	namedLinePrefix = store.VersionText + " "
	maxNamedList    = 16 * config.MaxFileSize
)

func (r *resolver) namedListPath() string { return hostfs.Join(r.StateDir, namedListFile) }

// protectNamedPolicies protects the files on the list, and finds those of this run that have to be added to it.
func (r *resolver) protectNamedPolicies() error {
	listed, err := r.readNamedList()
	if err != nil {
		return err
	}
	for _, path := range listed {
		if r.Candidates.MayBeWritable(path) {
			origin := policy.Origin{Source: "a policy file that was named before"}
			r.Protect(r.Resolve(path), candidate.RankReserved, origin)
		}
	}

	for _, at := range r.namedPolicies {
		paths := []string{at.Path}
		for _, link := range at.Links {
			paths = append(paths, link.Path)
		}
		for _, path := range paths {
			if slices.Contains(listed, path) || slices.Contains(r.pending.namedPolicies, path) {
				continue
			}
			if r.IsExposed(path) || r.MayHaveBeenWorkspace(filepath.Dir(path)) {
				r.pending.namedPolicies = append(r.pending.namedPolicies, path)
			}
		}
	}
	return nil
}

func (r *resolver) readNamedList() ([]string, error) {
	unreadable := func(cause string) error {
		return policy.Mistake(policy.Origin{Source: r.Short(r.namedListPath())},
			"cannot read the list of policy files to protect: "+cause, "repair it, or remove it")
	}
	text, err := hostfs.Read(r.namedListPath(), maxNamedList)
	if err != nil && !hostfs.IsMissing(err) {
		return nil, unreadable(hostfs.Cause(err))
	}
	var paths []string
	for line := range strings.Lines(text) {
		path, err := strconv.Unquote(strings.TrimSpace(strings.TrimPrefix(line, namedLinePrefix)))
		if err != nil || !filepath.IsAbs(path) {
			return nil, unreadable("it has a line of another format")
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// storeNamedPolicies adds this run's files to the list. If it cannot, this run is still safe, so it only warns.
func (r *resolver) storeNamedPolicies() {
	if len(r.pending.namedPolicies) == 0 {
		return
	}
	var lines strings.Builder
	for _, path := range r.pending.namedPolicies {
		lines.WriteString(namedLinePrefix + strconv.Quote(path) + "\n")
	}
	if err := store.Append(r.namedListPath(), lines.String()); err != nil {
		r.Note("runs that do not use this policy can change its file, as %s cannot be written: %s",
			r.Short(r.namedListPath()), hostfs.Cause(err))
	}
}
