//go:build linux

// Package person holds the black-box suites on review, the rules on commands, and approvals.
package person

import (
	"flag"
	"os"
	"testing"

	"cordon/test/world"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(world.Main(m))
}

const usersPolicy = "~/.config/cordon/policy.toml"
