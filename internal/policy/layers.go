package policy

import (
	"slices"
	"strconv"
	"strings"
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
	ignored     []Origin
}

func (l *layer) ignore(e entry) { l.ignored = append(l.ignored, e.origin) }

// readLayers returns what lies on top of the built-in files, lowest first: the
// user's policy, the project files from the outermost in, --policy, and flags.
func (r *resolver) readLayers(request Request) ([]*layer, error) {
	var layers []*layer
	add := func(files chain, model layer) {
		for _, f := range files {
			l := model
			l.document, l.rank = f.document, rankLayers+len(layers)
			layers = append(layers, &l)
			r.spec.Sources = append(r.spec.Sources, Source{f.source, l.narrowsOnly})
			if !f.builtin {
				r.narrow(f.at, claim{effect: protects, rank: rankOwn}, Origin{Source: "a policy file in use"})
			}
		}
	}

	if user := inside(r.configDir, "policy.toml"); !r.locate(user).missing() {
		files, err := r.readChain(entry{value: user}, "/", false)
		if err != nil {
			return nil, err
		}
		add(files, layer{dir: r.base()})
	}

	for _, dir := range r.enclosing() {
		if notExist(r.lstat(inside(dir, projectFile)).err) {
			continue
		}
		files, err := r.readProject(dir)
		if err != nil {
			return nil, err
		}
		trusted, err := r.trusts(dir, files)
		if err != nil {
			return nil, err
		}
		model := layer{dir: dir, project: dir, narrowsOnly: !trusted || dir != r.workspace}
		if !trusted {
			model.syntax = homeOnlySyntax
		}
		add(files, model)
	}

	if request.Policy != "" {
		files, err := r.readChain(entry{request.Policy, Origin{Source: "--policy"}}, r.dir, false)
		if err != nil {
			return nil, err
		}
		add(files, layer{dir: r.base()})
	}

	flags, err := flagDocument(request)
	return append(layers, &layer{document: flags, rank: rankLayers + len(layers), dir: r.dir, syntax: flagSyntax}), err
}

func (r *resolver) readProject(dir string) (chain, error) {
	return r.readChain(entry{value: inside(dir, projectFile)}, dir, true)
}

// enclosing lists the working directory, the workspace and the folders above
// them, outermost first.
func (r *resolver) enclosing() []string {
	dirs := slices.Concat(upward(r.dir), upward(r.base()))
	slices.SortFunc(dirs, comparePaths)
	return slices.Compact(dirs)
}

// noteIgnored says, once a project, what trust would add.
func (r *resolver) noteIgnored(layers []*layer) {
	for _, dir := range r.enclosing() {
		var places []string
		for _, l := range layers {
			// The grants of an enclosing project are not meant for this one.
			if l.project == dir && l.syntax == homeOnlySyntax {
				for _, origin := range l.ignored {
					if dir == r.workspace || origin.Key == keyHide || origin.Key == keyProtect {
						places = append(places, origin.Key)
					}
				}
			}
		}
		if len(places) == 0 {
			continue
		}
		count := strconv.Itoa(len(places)) + " settings are"
		if len(places) == 1 {
			count = "1 setting is"
		}
		slices.Sort(places)
		r.note("%s is not trusted, so %s ignored (%s); to accept the file, read it and run: cordon trust",
			r.short(inside(dir, projectFile)), count, strings.Join(slices.Compact(places), ", "))
	}
}
