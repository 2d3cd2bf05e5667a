//go:build linux

// Package secrets tests that the secret files anywhere in a project stay secret, that programs can use their masked
// copies, and that no such copy takes the place of a real file. "Bare" means without cordon.
package secrets

import (
	"os"
	"testing"

	"cordon/test/world"
)

func TestMain(m *testing.M) { os.Exit(world.Main(m)) }
