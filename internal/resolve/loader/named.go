package loader

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// A policy file that the user names needs no trust, so no command may change it,
// not even in a run that does not use it. cordon lists those that lie within a
// command's reach, a line each: the format's version, and the quoted path.
const (
	namedFile   = "named-policies"
	namedPrefix = "1 "
)

// claimNamedPolicies adds this run's named policies to the list, and protects all on it.
func (r *resolver) claimNamedPolicies() error {
	list := hostfs.Join(r.StateDir, namedFile)
	unreadable := func(cause string) error {
		return policy.Mistake(policy.Origin{Source: r.Short(list)}, "cannot read the list of policy files to protect: "+cause, "repair it, or remove it")
	}
	text, err := hostfs.Read(list, 16*config.MaxFileSize)
	if err != nil && !hostfs.IsMissing(err) {
		return unreadable(hostfs.Cause(err))
	}
	var known []string
	for line := range strings.Lines(text) {
		path, err := strconv.Unquote(strings.TrimSpace(strings.TrimPrefix(line, namedPrefix)))
		if err != nil || !filepath.IsAbs(path) {
			return unreadable("it has a line of another format")
		}
		if known = append(known, path); r.isWritable(path) {
			r.narrow(r.Resolve(path), claim{effect: protects, rank: rankOwn}, policy.Origin{Source: "a policy file that was named before"})
		}
	}

	var added string
	for _, at := range r.named {
		paths := []string{at.Path}
		for _, link := range at.Links {
			paths = append(paths, link.Path)
		}
		for _, path := range paths {
			if !slices.Contains(known, path) && (r.exposedTree(path) != "" || r.mayHaveBeenWritten(filepath.Dir(path))) {
				known, added = append(known, path), added+namedPrefix+strconv.Quote(path)+"\n"
			}
		}
	}
	if added != "" {
		if err := appendTo(list, added); err != nil {
			r.note("runs that do not use this policy can change its file, as %s cannot be written: %s", r.Short(list), hostfs.Cause(err))
		}
		clear(r.Nodes) // the state folder may be new
	}
	return nil
}

func appendTo(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
