package loader

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hint"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

const (
	projectFile = ".cordon.toml"
	maxFileSize = 1 << 20
	maxExtends  = 8
)

var (
	builtinNames = []string{"default", "readonly", "build", "strict"}
	// baseFiles lie under every policy.
	baseFiles = []string{"data/system", "data/secrets", "data/toolchains", "data/caches", "data/git", "default"}
)

// A file is a policy as it was read.
type file struct {
	*document
	// at and text are empty for a built-in policy.
	at   hostfs.Location
	text string
}

// A chain is a policy after all that it extends, less the base.
type chain []file

// readChain reads the policy that ref names, a built-in one or a file relative
// to dir, and all that it extends. A policy that a command may have planted in
// project could name a secret, so then errors quote only that project's TOML files.
func (h *host) readChain(ref entry, dir, project string) (chain, error) {
	var files chain
	for ref.value != "default" {
		f, err := h.readPolicy(ref, dir, project)
		if err != nil {
			return nil, err
		}
		if !f.builtin && slices.ContainsFunc(files, func(seen file) bool { return seen.at.Path == f.at.Path }) {
			var circle []string
			for _, seen := range append(files, f) {
				circle = append(circle, seen.source)
			}
			return nil, policy.Mistake(ref.origin, "extends forms a cycle: "+strings.Join(circle, " -> "), `end the chain with extends = "default"`)
		}
		if files = append(files, f); len(files) > maxExtends+1 {
			return nil, policy.Mistake(ref.origin, fmt.Sprintf("extends is nested more than %d levels deep", maxExtends), "merge some of the files")
		}
		if len(f.entries[keyExtends]) == 0 {
			break
		}
		ref, dir = f.entries[keyExtends][0], filepath.Dir(f.at.Path)
	}
	slices.Reverse(files)
	return files, nil
}

func (h *host) readPolicy(ref entry, dir, project string) (file, error) {
	if slices.Contains(builtinNames, ref.value) {
		doc := newDocument("")
		return file{document: doc}, readBuiltin(doc, ref.value)
	}
	name := ref.value
	if !filepath.IsAbs(name) {
		expanded, err := h.expand(name, untrustedSyntax)
		if err != nil {
			return file{}, policy.Mistake(ref.origin, fmt.Sprintf("%q: %v", name, err), "write the file's path")
		}
		name = hostfs.Absolute(dir, strings.ReplaceAll(expanded, wildcard, "*"))
	}

	f := file{at: h.Resolve(name)}
	source := h.short(filepath.Clean(name))
	var err error
	if f.text, err = h.snapshot.read(name, f.at); err != nil {
		return file{}, h.unreadablePolicy(ref, name, err)
	}
	f.document, err = parse(source, f.text)
	quotable := project == "" || hostfs.Within(f.at.Path, project) && filepath.Ext(f.at.Path) == ".toml"
	if problem, ok := errors.AsType[*policy.Error](err); ok && !quotable {
		return file{}, policy.Mistake(problem.Origin, "not a valid policy", "if the project's policy is meant to use this file, cordon trust says what is wrong with it")
	}
	return f, err
}

var builtinHint = "the built-in policies are " + strings.Join(builtinNames, ", ")

func (h *host) unreadablePolicy(ref entry, name string, err error) error {
	cause := "cannot read the policy " + h.short(filepath.Clean(name)) + ": "
	switch {
	case errors.Is(err, hostfs.ErrTooLarge):
		return policy.Mistake(ref.origin, cause+"it is over 1 MiB", "name folders or patterns rather than many files")
	case errors.Is(err, hostfs.ErrNotRegular):
		return policy.Mistake(ref.origin, cause+hostfs.Cause(err), "a policy is a plain TOML file")
	case !hostfs.IsMissing(err):
		return policy.Mistake(ref.origin, cause+hostfs.Cause(err), "make it readable, or remove it")
	}
	advice := "name a file that exists; " + builtinHint
	if h.Resolve(name+".toml").Err == nil {
		advice = hint.DidYouMean(ref.value + ".toml")
	} else if near := hint.Nearest(ref.value, builtinNames); near != "" {
		advice = hint.DidYouMean(near)
	}
	return policy.Mistake(ref.origin, cause+"it does not exist", advice)
}
