// Package policies holds cordon's built-in policies, and under data/ what it
// knows about systems, secrets, toolchains and git.
package policies

import "embed"

// Files holds NAME.toml for each built-in policy, and data/*.toml.
//
//go:embed *.toml data/*.toml
var Files embed.FS
