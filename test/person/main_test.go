//go:build linux

// Package person holds the black-box suites on review, the rules on commands, and approvals.
package person

import (
	"os"
	"testing"

	"cordon/test/world"
)

func TestMain(m *testing.M) {
	world.SeedRapid()
	os.Exit(world.Main(m))
}

const usersPolicy = "~/.config/cordon/policy.toml"
