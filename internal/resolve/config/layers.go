package config

import (
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// userFile is the name of the user's own policy, in cordon's configuration directory.
const userFile = "policy.toml"

// A Layer is a document in its place among the others. A higher layer overrides a lower one.
type Layer struct {
	*Document
	// File is where the document was read from, or nil for a built-in policy, grants and the flags.
	File *hostfs.Location
	// Dir is where the layer's relative paths start.
	Dir    string
	Syntax PathSyntax
	// Project is the directory whose .cordon.toml brought the layer in, or "".
	Project string
	// NarrowsOnly is set if the layer may make the policy stricter, and nothing else. That holds for a project's
	// policy that is not trusted, and for that of any project but the workspace.
	NarrowsOnly bool

	// text is the content of File.
	text             string
	isFromPolicyFlag bool
	// ignored holds the key of each entry that was passed to [Layer.Ignore].
	ignored []string
}

// Entries returns the values of a key. A layer that only narrows has none for a key that can only widen.
func (l *Layer) Entries(name string) []Entry {
	entries := l.entries[name]
	if len(entries) > 0 && l.NarrowsOnly && keyNamed(name).untrusted == ignore {
		return nil
	}
	return entries
}

// IsUntrusted reports whether the layer comes from a project's policy that "cordon trust" has not accepted.
func (l *Layer) IsUntrusted() bool { return l.Syntax == UntrustedSyntax }

// Ignore records that an entry was not applied because it would widen the policy, for [Host.NotesOnIgnored].
func (l *Layer) Ignore(e Entry) { l.ignored = append(l.ignored, e.Origin.Key) }

// ignoredKeys lists the keys that [Layer.Entries] withholds, and those that were passed to [Layer.Ignore].
func (l *Layer) ignoredKeys() []string {
	names := slices.Clone(l.ignored)
	for name, written := range l.entries {
		if len(l.Entries(name)) < len(written) {
			names = append(names, written[0].Origin.Key)
		}
	}
	return names
}

// Sources says where [Host.ReadLayers] finds the layers.
type Sources struct {
	// Workspace is empty if the run has none.
	Workspace string
	// Base is where the relative paths of the user's policy and of --policy start.
	Base string
	// Enclosing holds the directories that may have a .cordon.toml, the outermost first.
	Enclosing []string
	// Policy is the value of --policy.
	Policy string
	Flags  Flags
}

// ReadLayers returns what lies on top of the default policy, the lowest layer first: the user's policy, the projects'
// policies from the outermost in, --policy, and the flags. With an error it returns the layers beneath the broken one.
func (h *Host) ReadLayers(from Sources) ([]*Layer, error) {
	layers, err := h.userLayers(from.Base)
	if err != nil {
		return nil, err
	}
	for _, dir := range from.Enclosing {
		project, err := h.projectLayers(dir, from.Workspace)
		if err != nil {
			return layers, err
		}
		layers = append(layers, project...)
	}
	if from.Policy != "" {
		chain, err := h.readChain(Entry{Value: from.Policy, Origin: policy.FlagOrigin("policy", "")}, h.Dir, "")
		if err != nil {
			return layers, err
		}
		layers = append(layers, chain.layers(Layer{Dir: from.Base, isFromPolicyFlag: true})...)
	}
	flags, err := from.Flags.document()
	if err != nil {
		return layers, err
	}
	return append(layers, &Layer{Document: flags, Dir: h.Dir, Syntax: FlagSyntax}), nil
}

func (h *Host) userLayers(base string) ([]*Layer, error) {
	path := hostfs.Join(h.ConfigDir, userFile)
	if !h.Snapshot.has(path, !h.Resolve(path).IsMissing()) {
		return nil, nil
	}
	chain, err := h.readChain(Entry{Value: path}, "/", "")
	return chain.layers(Layer{Dir: base}), err
}

func (h *Host) projectLayers(dir, workspace string) ([]*Layer, error) {
	if !h.Snapshot.has(hostfs.Join(dir, ProjectFile), h.HasProjectFile(dir)) {
		return nil, nil
	}
	chain, err := h.ReadProjectChain(dir)
	if err != nil {
		return nil, err
	}
	isTrusted, err := h.Snapshot.isTrusted(dir, func() (bool, error) { return h.IsTrusted(dir, chain) })
	if err != nil {
		return nil, err
	}
	model := Layer{Dir: dir, Project: dir, NarrowsOnly: !isTrusted || dir != workspace}
	if !isTrusted {
		model.Syntax = UntrustedSyntax
	}
	return chain.layers(model), nil
}

// HasProjectFile reports whether dir may have a .cordon.toml. A broken symlink counts, and so does an error.
func (h *Host) HasProjectFile(dir string) bool {
	return !hostfs.IsMissing(h.Lstat(hostfs.Join(dir, ProjectFile)).Err)
}

// layers returns a copy of model for each file of the chain.
func (c Chain) layers(model Layer) []*Layer {
	var layers []*Layer
	for i, f := range c {
		l := model
		l.Document, l.text = f.Document, f.Text
		if !f.IsBuiltin {
			l.File = &c[i].Location
		}
		layers = append(layers, &l)
	}
	return layers
}

// NotesOnIgnored returns a note for each project whose policy was partly ignored, which names the keys and the reason.
// Call it once all keys have been applied.
func (h *Host) NotesOnIgnored(layers []*Layer, workspace string) []string {
	var notes, seen []string
	for _, l := range layers {
		if l.Project == "" || slices.Contains(seen, l.Project) {
			continue
		}
		seen = append(seen, l.Project)
		ignored := strings.Join(ignoredIn(l.Project, layers), ", ")
		if ignored == "" {
			continue
		}
		name := h.Short(hostfs.Join(l.Project, ProjectFile))
		if l.IsUntrusted() && l.Project == workspace {
			notes = append(notes, name+" is not trusted, so it only narrows (ignored: "+ignored+
				"); to accept the file, read it and run: cordon trust")
		} else {
			notes = append(notes, name+" is not this workspace's own, so it only narrows (ignored: "+ignored+")")
		}
	}
	return notes
}

// ignoredIn returns the sorted keys that were ignored in a project's layers.
func ignoredIn(project string, layers []*Layer) []string {
	var names []string
	for _, l := range layers {
		// The same file may also apply in full, as when --policy names it. So may an identical one, in a worktree
		// that lies inside the main one.
		appliesInFull := slices.ContainsFunc(layers, func(other *Layer) bool {
			isIdentical := other.File != nil && other.text == l.text
			return (other.Source == l.Source || isIdentical) && !other.NarrowsOnly
		})
		if l.Project == project && !appliesInFull {
			names = append(names, l.ignoredKeys()...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
