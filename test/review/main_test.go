//go:build linux

// Package review tests runs with --review, and the command that lists, applies and discards their changes.
package review

import (
	"os"
	"testing"

	"cordon/test/world"
)

func TestMain(m *testing.M) {
	world.SeedRapid()
	os.Exit(world.Main(m))
}
