// Package policies holds cordon's built-in policies, and under data/ what it
// knows about systems, secrets, toolchains and git, and under agents/ about coding agents.
package policies

import "embed"

// Files holds NAME.toml for each built-in policy, data/*.toml and agents/*.
//
//go:embed *.toml data/*.toml agents/*
var Files embed.FS
