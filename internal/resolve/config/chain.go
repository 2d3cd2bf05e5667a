package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hint"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/policies"
)

const (
	// ProjectFile is the name of a project's own policy.
	ProjectFile = ".cordon.toml"
	// MaxFileSize bounds a policy file, and any other file of settings that cordon reads.
	MaxFileSize = 1 << 20

	maxExtends = 8
	// defaultPolicy ends every chain. It is no layer: the loader starts from it.
	defaultPolicy = "default"
)

// A File is a policy as it was read.
type File struct {
	*Document
	// Location and Text are empty for a built-in policy.
	Location hostfs.Location
	Text     string
}

// A Chain is a policy and all that it extends, the lowest first. It leaves out the default policy.
type Chain []File

// ReadProjectChain reads the .cordon.toml in a project's directory, and all that it extends.
// A confined command may have written the file, and may have made it extend a secret in order to see it quoted in an
// error. So an error says what is wrong only with the project's own TOML files.
func (h *Host) ReadProjectChain(project string) (Chain, error) {
	return h.readChain(Entry{Value: hostfs.Join(project, ProjectFile)}, project, project)
}

// readChain reads the policy that ref names, and all that it extends. ref is the name of a built-in policy, or a path
// relative to dir. If project is not empty, errors quote no file but that project's TOML files.
func (h *Host) readChain(ref Entry, dir, project string) (Chain, error) {
	var chain Chain
	for ref.Value != defaultPolicy {
		f, err := h.readPolicy(ref, dir, project)
		if err != nil {
			return nil, err
		}
		isCycle := !f.IsBuiltin && chain.hasPath(f.Location.Path)
		chain = append(chain, f)
		if isCycle {
			return nil, policy.Mistake(ref.Origin, "extends forms a cycle: "+strings.Join(chain.sources(), " -> "),
				`end the chain with extends = "default"`)
		}
		if len(chain) > maxExtends+1 {
			cause := fmt.Sprintf("extends is nested more than %d levels deep", maxExtends)
			return nil, policy.Mistake(ref.Origin, cause, "merge some of the files")
		}
		extends := f.entries[keyExtends]
		if len(extends) == 0 {
			break
		}
		ref, dir = extends[0], filepath.Dir(f.Location.Path)
	}
	slices.Reverse(chain)
	return chain, nil
}

func (c Chain) hasPath(path string) bool {
	return slices.ContainsFunc(c, func(f File) bool { return f.Location.Path == path })
}

func (c Chain) sources() []string {
	var sources []string
	for _, f := range c {
		sources = append(sources, f.Source)
	}
	return sources
}

// readPolicy reads one policy of a chain. Its parameters are those of [Host.readChain].
func (h *Host) readPolicy(ref Entry, dir, project string) (File, error) {
	for _, builtin := range policies.Named {
		if builtin.Name == ref.Value {
			doc, err := builtinDocument(builtin.Name+".toml", builtin.Settings)
			return File{Document: doc}, err
		}
	}
	path := ref.Value
	if !filepath.IsAbs(path) {
		expanded, err := h.Expand(path, UntrustedSyntax)
		if err != nil {
			return File{}, policy.Mistake(ref.Origin, fmt.Sprintf("%q: %v", path, err), "write the file's path")
		}
		path = hostfs.Absolute(dir, strings.ReplaceAll(expanded, Wildcard, "*"))
	}

	at := h.Resolve(path)
	text, err := h.Snapshot.read(path, at)
	if err != nil {
		return File{}, h.unreadablePolicy(ref, path, err)
	}
	doc, err := Parse(h.Short(filepath.Clean(path)), text)
	if mistake, ok := errors.AsType[*policy.Error](err); ok && !mayQuote(at.Path, project) {
		return File{}, policy.Mistake(mistake.Origin, "not a valid policy",
			"if the project's policy is meant to use this file, cordon trust says what is wrong with it")
	}
	return File{Document: doc, Location: at, Text: text}, err
}

// mayQuote reports whether an error may show parts of the file at path, in a chain that project has started.
func mayQuote(path, project string) bool {
	return project == "" || hostfs.Within(path, project) && filepath.Ext(path) == ".toml"
}

// BuiltinPolicies lists the names that "extends" and --policy take in the place of a path.
func BuiltinPolicies() []string {
	names := []string{defaultPolicy}
	for _, builtin := range policies.Named {
		names = append(names, builtin.Name)
	}
	return names
}

// unreadablePolicy words the error for a policy file that cannot be read.
func (h *Host) unreadablePolicy(ref Entry, path string, err error) error {
	cause := "cannot read the policy " + h.Short(filepath.Clean(path)) + ": "
	switch {
	case errors.Is(err, hostfs.ErrTooLarge):
		return policy.Mistake(ref.Origin, cause+"it is over 1 MiB", "name folders or patterns rather than many files")
	case errors.Is(err, hostfs.ErrNotRegular):
		return policy.Mistake(ref.Origin, cause+hostfs.Cause(err), "a policy is a plain TOML file")
	case !hostfs.IsMissing(err):
		return policy.Mistake(ref.Origin, cause+hostfs.Cause(err), "make it readable, or remove it")
	}
	advice := "name a file that exists; the built-in policies are " + strings.Join(BuiltinPolicies(), ", ")
	if h.Resolve(path+".toml").Err == nil {
		advice = hint.DidYouMean(ref.Value + ".toml")
	} else if near := hint.Nearest(ref.Value, BuiltinPolicies()); near != "" {
		advice = hint.DidYouMean(near)
	}
	return policy.Mistake(ref.Origin, cause+"it does not exist", advice)
}
