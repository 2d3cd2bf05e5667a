package loader

import (
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// A layer is a document in its place among the others.
type layer struct {
	*document
	rank int
	// dir is where its relative paths start.
	dir    string
	syntax pathSyntax
	// project is the folder whose .cordon.toml brought it in, if one did.
	project     string
	narrowsOnly bool
	// isByFlag is set for what --policy brings in.
	isByFlag bool
	// ignored holds the key of each entry that would have widened.
	ignored []string
}

func (l *layer) untrusted() bool { return l.syntax == untrustedSyntax }

func (l *layer) ignore(e entry) { l.ignored = append(l.ignored, e.origin.Key) }

// readLayers returns what lies on top of the built-in files, lowest first: an agent's, the
// user's policy, the project files from the outermost in, --policy, and flags.
// With an error come the layers beneath it.
func (r *resolver) readLayers(request Request) ([]*layer, error) {
	var layers []*layer
	add := func(files chain, model layer) {
		for _, f := range files {
			l := model
			l.document, l.rank = f.document, rankLayers+len(layers)
			layers = append(layers, &l)
			r.spec.Sources = append(r.spec.Sources, policy.Source{Name: f.source, NarrowsOnly: l.narrowsOnly})
			if f.builtin {
				continue
			}
			r.narrow(f.at, claim{effect: protects, rank: rankOwn}, policy.Origin{Source: "a policy file in use"})
			if l.project == "" && !r.isOwn(f.at.Path) {
				r.named = append(r.named, f.at)
			}
		}
	}

	if r.agent != nil {
		own, err := r.agentLayer()
		if err != nil {
			return nil, err
		}
		layers = append(layers, own)
		r.spec.Agent, r.spec.Sources = r.agent.Name, append(r.spec.Sources, policy.Source{Name: own.source})
	}

	if user := hostfs.Join(r.configDir, "policy.toml"); r.snapshot.has(user, !r.Resolve(user).IsMissing()) {
		files, err := r.readChain(entry{value: user}, "/", "")
		if err != nil {
			return layers, err
		}
		add(files, layer{dir: r.base()})
	}

	for _, dir := range r.enclosing() {
		if name := hostfs.Join(dir, projectFile); !r.snapshot.has(name, !hostfs.IsMissing(r.Lstat(name).Err)) {
			continue
		}
		files, err := r.readChain(entry{value: hostfs.Join(dir, projectFile)}, dir, dir)
		if err != nil {
			return layers, err
		}
		trusted, err := r.snapshot.trusts(dir, func() (bool, error) { return r.trusts(dir, files) })
		if err != nil {
			return layers, err
		}
		model := layer{dir: dir, project: dir, narrowsOnly: !trusted || dir != r.workspace}
		if !trusted {
			model.syntax = untrustedSyntax
		}
		add(files, model)
	}

	if request.Policy != "" {
		files, err := r.readChain(entry{request.Policy, policy.FlagOrigin("policy", "")}, r.dir, "")
		if err != nil {
			return layers, err
		}
		add(files, layer{dir: r.base(), isByFlag: true})
	}

	flags, err := flagDocument(request)
	if err != nil {
		return layers, err
	}
	return append(layers, &layer{document: flags, rank: rankLayers + len(layers), dir: r.dir, syntax: flagSyntax}), nil
}

// enclosing lists the working directory, the workspace and the folders above
// them, outermost first.
func (r *resolver) enclosing() []string {
	dirs := slices.Concat(hostfs.Upward(r.dir), hostfs.Upward(r.base()))
	slices.SortFunc(dirs, hostfs.ComparePaths)
	return slices.Compact(dirs)
}

// noteIgnored says, once a project, which of its settings do not apply and why.
func (r *resolver) noteIgnored(layers []*layer) {
	for _, dir := range r.enclosing() {
		var keys []string
		untrusted := false
		for _, l := range layers {
			// --policy may name the very same file.
			applied := slices.ContainsFunc(layers, func(other *layer) bool { return other.source == l.source && !other.narrowsOnly })
			if l.project == dir && !applied {
				untrusted = l.untrusted()
				keys = append(keys, l.ignored...)
			}
		}
		slices.Sort(keys)
		name, ignored := r.short(hostfs.Join(dir, projectFile)), strings.Join(slices.Compact(keys), ", ")
		switch {
		case ignored == "":
		case untrusted && dir == r.workspace:
			r.note("%s is not trusted, so it only narrows (ignored: %s); to accept the file, read it and run: cordon trust", name, ignored)
		default:
			r.note("%s is not this workspace's own, so it only narrows (ignored: %s)", name, ignored)
		}
	}
}
