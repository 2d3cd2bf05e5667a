package loader

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/glob"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/secret"
	"cordon/internal/resolve/config"
)

const (
	projectsFile = "data/projects"
	keySkip      = "search.skip"
)

// A Survey is what [Init] found in a project.
type Survey struct {
	File       string
	Toolchains []string
	// Hidden holds paths relative to the project.
	Hidden []string
	// Mirrors would allow the hosts from which the user's tools get packages.
	Mirrors []policy.Grant
	Notes   []string

	told []mirror
	// neighbours are folders outside the project that a toolchain's marker refers to.
	neighbours []string
}

// Init writes a first policy for the project. It only narrows, and so needs no trust.
func Init(request Request) (*Survey, error) {
	r, err := newResolver(request)
	if err != nil {
		return nil, err
	}
	if r.workspace == "" {
		return nil, policy.Mistake(policy.Origin{}, r.spec.Notes[0], "")
	}
	path := hostfs.Join(r.workspace, projectFile)
	exists := policy.Mistake(policy.Origin{}, r.short(path)+" exists already", "edit it, or let cordon learn add to it")
	if !hostfs.IsMissing(r.Lstat(path).Err) {
		return nil, exists
	}
	if err := errors.Join(readBuiltin(r.builtin, projectsFile), r.claimRepository(r.workspace)); err != nil {
		return nil, err
	}
	s := &Survey{File: r.short(path)}
	if err := filepath.WalkDir(r.workspace, func(path string, e fs.DirEntry, err error) error { return r.survey(s, path, e, err) }); err != nil {
		return nil, err
	}
	r.findMirrors(s)

	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644) //nolint:gosec // it is to be committed
	if errors.Is(err, fs.ErrExist) {
		return nil, exists
	}
	if err == nil {
		_, err = file.WriteString(r.firstPolicy(s))
		if err = errors.Join(err, file.Close()); err != nil {
			err = errors.Join(err, os.Remove(path))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %s", s.File, hostfs.Cause(err))
	}
	return s, nil
}

func (r *resolver) survey(s *Survey, path string, e fs.DirEntry, err error) error {
	switch {
	case err != nil:
		s.Notes = append(s.Notes, "cannot look for secrets in "+r.short(path)+": "+hostfs.Cause(err))
		return nil
	case e.IsDir() && path != r.workspace && r.builtinHas(keySkip, e.Name()):
		return fs.SkipDir
	case e.IsDir():
		return nil
	}
	named := func(key string) bool {
		return slices.ContainsFunc(r.builtin.entries[key], func(pattern entry) bool { return glob.Match(pattern.value, "*", e.Name()) })
	}
	isSecret := named(keyDotenv) && !named(keyTemplates) && filepath.Dir(path) != r.workspace
	for key := range r.builtin.entries {
		toolchain, kind, _ := strings.Cut(key, ".")
		if toolchain == strings.ToLower(toolchain) || kind != "markers" && kind != "settings" || !named(key) {
			continue
		}
		text, _ := hostfs.Read(path, maxFileSize) // what cannot be read names nothing
		if kind == "settings" {
			isSecret = isSecret || secret.InSettings(text) || strings.HasSuffix(e.Name(), ".key")
			continue
		}
		s.Toolchains, s.neighbours = sortedWith(s.Toolchains, toolchain), sortedWith(s.neighbours, r.neighboursIn(text, filepath.Dir(path))...)
	}
	// As in the root, content that git's index holds is no secret, and masking it would show as a change.
	if at := r.Resolve(path); isSecret && at.Is(unix.S_IFREG) && r.indexState(at) != gitrepo.Same {
		s.Hidden = append(s.Hidden, path[len(r.workspace)+1:])
	}
	return nil
}

func sortedWith(list []string, more ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(list, more...))))
}

// neighboursIn finds the folders outside the project that a manifest in dir names by a relative path.
func (r *resolver) neighboursIn(manifest, dir string) (found []string) {
	for _, relative := range regexp.MustCompile(`(?:\.\./)+[\w.@-][\w./@-]*`).FindAllString(manifest, 100) {
		if at := r.Resolve(hostfs.Join(dir, relative)); at.Is(unix.S_IFDIR) && !hostfs.Within(at.Path, r.workspace) && r.unfit(at.Path) == "" {
			found = append(found, at.Path)
		}
	}
	return found
}

func (r *resolver) firstPolicy(s *Survey) string {
	spec := &policy.View{Spec: policy.Spec{Workspace: r.workspace, Home: r.home}}
	var out strings.Builder
	out.WriteString("# What commands may do in this project under cordon. To see the result: cordon explain\n" +
		"# Rules that give more apply only after: cordon trust\n")
	if len(s.Toolchains) > 0 {
		out.WriteString("#\n# " + strings.Join(s.Toolchains, ", ") + ": the toolchain and what it has downloaded are readable already.\n")
	}
	out.WriteString("extends = \"default\"\n\n[fs]\n")

	var hidden []string
	for _, relative := range s.Hidden {
		path := hostfs.Join(r.workspace, relative)
		text, exact := config.TOMLFor(policy.Grant{Key: policy.GrantHide, Value: path}, spec)
		if !exact { // a pattern that hides a little more
			text, _ = config.TOMLFor(policy.Grant{Key: policy.GrantHide, Value: regexp.MustCompile(`\*+|\s+$`).ReplaceAllString(strings.ToValidUTF8(path, "*"), "*")}, spec)
		}
		hidden = append(hidden, "  "+text+",\n")
	}
	if len(hidden) > 0 {
		out.WriteString("# Secrets, beside the .env files in this folder, which are always hidden.\nhide = [\n" + strings.Join(hidden, "") + "]\n")
	} else {
		out.WriteString("# The .env files in this folder are always hidden. Name other secrets here.\n# hide = [\"secrets\"]\n")
	}

	var neighbours []string
	for _, path := range s.neighbours {
		text, _ := config.TOMLFor(policy.Grant{Key: policy.GrantRead, Value: path}, spec)
		neighbours = append(neighbours, text)
	}
	if len(neighbours) > 0 {
		out.WriteString("# The build refers to these folders outside the project.\n# read = [" + strings.Join(neighbours, ", ") + "]\n")
	} else {
		out.WriteString("# read = [\"~/datasets\"]\n")
	}

	out.WriteString("\n[env]\n# Only common variables are passed. Name any others that the project needs.\n")
	variables := []string{`"DATABASE_URL"`}
	for _, toolchain := range s.Toolchains {
		for _, e := range r.builtin.entries[toolchain+".variables"] {
			variables = append(variables, `"`+e.value+`"`)
		}
	}
	return out.String() + "# pass = [" + strings.Join(variables, ", ") + "]\n" + s.toldMirrors() + s.networkTable()
}
