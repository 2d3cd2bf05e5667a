package checkouts

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/gitindex"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// Without the full watch nothing can stop git. It may then record an index that a protected file does not match, and
// that is found by comparing the index after the run with the one before.

// A Baseline has what the workspace's index had for the protected files when a run began. The zero value finds nothing.
type Baseline struct {
	spec    *policy.Spec
	gitDir  string
	names   []string
	entries map[string]gitindex.Entry
}

// NewBaseline reads the workspace's index, if there is one.
func NewBaseline(spec *policy.Spec) Baseline {
	top := spec.Workspace
	if top == "" || spec.Review {
		return Baseline{}
	}
	b := Baseline{spec: spec, gitDir: top + "/" + gitrepo.DotGit}
	if target := gitrepo.GitFileTarget(top); target != "" {
		b.gitDir = hostfs.RealPath(target)
	}
	if spec.Decide(b.gitDir).Access != policy.Writable {
		return Baseline{}
	}
	for _, rule := range slices.Concat(spec.Rules, spec.Absent) {
		if name, isInside := strings.CutPrefix(rule.Path, top+"/"); isInside && rule.Access == policy.ReadOnly {
			b.names = append(b.names, name)
		}
	}
	var err error
	if b.entries, err = b.read(); err != nil {
		return Baseline{}
	}
	return b
}

func (b Baseline) read() (map[string]gitindex.Entry, error) {
	entries, err := gitindex.Find(b.gitDir, b.names)
	byName := map[string]gitindex.Entry{}
	for _, e := range entries {
		byName[e.Name] = e
	}
	return byName, err
}

// LeftBehind returns a finding for each protected file that is still as the earlier index had it, while the index has
// moved on. A file with changes of the user's is never among them, so the repair loses nothing.
func (b Baseline) LeftBehind() (findings []event.Denial) {
	if b.spec == nil {
		return nil
	}
	entries, err := b.read()
	if err != nil {
		return nil
	}
	all := maps.Clone(b.entries)
	maps.Copy(all, entries)
	var added, removed, paths []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		path := b.spec.Workspace + "/" + name
		before, wasTracked := b.entries[name]
		now, isTracked := entries[name]
		rule, isProtected := b.spec.Protection(path)
		if bytes.Equal(before.Hash, now.Hash) || now.Stage != 0 || !isProtected || rule.Masking != nil {
			continue
		}
		const maxSize = 1 << 20
		file, err := hostfs.ReadExactly(path, maxSize)
		isAsBefore := wasTracked && err == nil && before.Holds(file.Text) || !wasTracked && hostfs.IsMissing(err)
		if !isAsBefore {
			continue
		}
		paths = append(paths, path)
		if isTracked {
			added = append(added, name)
		} else {
			removed = append(removed, name)
		}
	}
	steps := matchIndex(gitIn(b.spec.Workspace, b.spec.Dir), removed, added)
	for _, path := range paths {
		rule, _ := b.spec.Protection(path)
		findings = append(findings, event.Denial{
			Kind: event.KindWrite, Target: path, Program: "git", Reason: event.ReasonBehind,
			Rule: rule.Origin.String(), Detail: steps,
		})
	}
	return findings
}
