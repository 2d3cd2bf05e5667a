//go:build linux

// Package histories runs random git commands on random histories that touch protected paths, with and without cordon.
package histories

import (
	"flag"
	"os"
	"testing"

	"cordon/test/world"
)

var (
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first random history")
	seeds     = flag.Uint64("seeds", 10, "how many random histories to try")
)

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }

// The kinds of file, as git writes them.
const (
	regular    = "100644"
	executable = "100755"
	symlink    = "120000"
)

// A file's text is its content, or the target of a symlink. The zero value stands for no file.
type file struct{ mode, text string }

// A tree has files by their paths in the project. Like git, it knows no empty directory.
type tree map[string]file
