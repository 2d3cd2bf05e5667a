// Package addeddirs grants the directories that a person has added to an agent, as with --add-dir.
//
// The caller must have the paths from the person: from the agent's own command line, which [Named] reads, or from an
// event that only typing causes. An agent's settings and its list of roots do not count, as a repository can add to
// them. The person has spoken to the agent and not to cordon, so [Grant] gives nothing that would need a warning.
package addeddirs

import (
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/front/allow"
	"cordon/internal/resolve/grants"
	"cordon/internal/resolve/loader"
)

// Grant makes directories writable for the conversation of a request, as further projects: their secrets are masked,
// and their settings protected. It returns a note for the person about each one that it has not granted.
func Grant(request loader.Request, paths []string) (notes []string) {
	if len(paths) == 0 {
		return nil
	}
	spec, err := loader.Load(request)
	if err != nil {
		return nil // No command starts with this policy, and each says why.
	}
	for _, path := range paths {
		if err := grant(request, spec, path); err != nil {
			notes = append(notes, fmt.Sprintf("%s, which you have added to the agent, is not granted: %v",
				hostfs.Shorten(path, spec.Home), err))
		}
	}
	return notes
}

func grant(request loader.Request, spec *policy.Spec, path string) error {
	at := hostfs.NewResolver(0).Resolve(path)
	if !at.Is(unix.S_IFDIR) {
		return nil // The agent reports this.
	}
	stored := grants.Stored{Grant: policy.Grant{Key: policy.GrantWrite, Value: at.Path}, Scope: grants.ForConversation}
	rule := spec.Decide(at.Path)
	if rule.Access == policy.Writable && hostfs.Within(at.Path, spec.Workspace) {
		return nil
	}
	for _, link := range at.Links {
		if mayBePlanted(link, spec) {
			return fmt.Errorf("a command may have planted the symlink %s; add what it leads to",
				hostfs.Shorten(link.Path, spec.Home))
		}
		stored.Via = path
	}
	isRestricted := rule.Access == policy.Hidden || rule.Access == policy.ReadOnly
	if isRestricted && rule.Origin.IsUsers() && rule.Origin.Key != string(policy.GrantRead) {
		return errors.New(rule.Origin.String() + " keeps commands from it")
	}
	warning, err := allow.Check(request, stored.Grant)
	if err != nil {
		return err
	}
	if warning != "" {
		return errors.New(warning)
	}
	_, err = allow.Apply(request, stored)
	return err
}

// mayBePlanted is false only for a symlink where no project lies: in the home directory itself, or in one that the
// user cannot write. Any other directory may have been the workspace of some earlier command.
func mayBePlanted(link hostfs.Link, spec *policy.Spec) bool {
	dir := filepath.Dir(link.Path)
	if hostfs.Within(spec.Home, dir) {
		return spec.Decide(dir).Access == policy.Writable
	}
	return unix.Access(dir, unix.W_OK) == nil
}
