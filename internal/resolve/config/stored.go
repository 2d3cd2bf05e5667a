package config

import (
	"fmt"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
)

// GrantingFlags returns the flags whose values "cordon allow" can store, in the order of the help.
func GrantingFlags() []Flag {
	return slices.DeleteFunc(AllFlags(), func(flag Flag) bool { return !keyNamed(flag.Key).grantable })
}

// NewGrantLayer returns an empty layer for stored grants.
func NewGrantLayer() *Layer {
	return &Layer{Document: NewDocument("stored grants"), Dir: "/", Syntax: GrantSyntax}
}

// AddGrant checks a stored grant, and adds it to the document.
func (d *Document) AddGrant(g policy.Grant, origin policy.Origin) error {
	k := keyNamed(string(g.Key))
	if k == nil || !k.grantable {
		return policy.Mistake(origin, fmt.Sprintf("%q cannot be stored as a grant", g.Key), "put it in a policy file")
	}
	if g.Key == policy.GrantSetEnv {
		name, value, _ := strings.Cut(g.Value, "=")
		return d.addVariable(name, value, origin)
	}
	return d.Add(k.name, g.Value, origin)
}

// WithGrants returns the layers with that of the stored grants above the files, and beneath --policy and the flags.
// The flags must be the last layer.
func WithGrants(layers []*Layer, grants *Layer) []*Layer {
	return slices.Insert(layers, slices.IndexFunc(layers, (*Layer).IsAboveGrants), grants)
}

// IsAboveGrants reports whether the layer is from --policy or the flags, and so overrules the stored grants.
func (l *Layer) IsAboveGrants() bool { return l.isFromPolicyFlag || l.Syntax == FlagSyntax }

// AllowCommand returns the "cordon allow" that stores grants for a Spec's project. Their flags are to follow it.
func AllowCommand(spec *policy.Spec) string {
	if !spec.IsRootNamed {
		return "cordon allow"
	}
	if rest, isInHome := strings.CutPrefix(spec.Workspace, spec.Home+"/"); isInHome {
		return "cordon allow --root ~/" + shell.Quote(rest)
	}
	return "cordon allow --root " + shell.Quote(spec.Workspace)
}

// StoredFlag returns a grant as the flag of "cordon allow", in words for a shell in any directory.
// It returns "" if the key cannot be stored.
func StoredFlag(g policy.Grant, home string) string {
	if g.Key == policy.GrantSetEnv {
		g.Key = policy.GrantEnv
	}
	k := keyNamed(string(g.Key))
	if k == nil || !k.grantable {
		return ""
	}
	if k.value.isPath {
		return spellFlag(k, hostfs.Shorten(g.Value, home))
	}
	return spellFlag(k, g.Value)
}
