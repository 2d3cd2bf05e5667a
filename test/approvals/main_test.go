//go:build linux

// Package approvals tests the rules on which commands may run, and the approvals that a person signs for them.
package approvals

import (
	"os"
	"testing"

	"cordon/test/world"
)

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }

const usersPolicy = "~/.config/cordon/policy.toml"
