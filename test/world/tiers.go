package world

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"testing"
)

// The folders in Bin. One has a cordon that takes Landlock for no newer than Ubuntu 24.04's.
// The other, beside each cordon, has a program of that name that starts it with no user namespaces.
const asOnUbuntu, asInDocker = "/abi4", "/docker"

func build(goarch string, args ...string) error {
	cmd := exec.Command("go", append([]string{"build", "-buildvcs=false"}, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+goarch), os.Stderr
	return cmd.Run()
}

// Build puts the programs that the tests run into dir.
func Build(dir, goarch string) error {
	if isMac {
		return build(goarch, "-o", dir+"/", "cordon/cmd/cordon")
	}
	err := errors.Join(
		build(goarch, "-o", dir+"/", "cordon/cmd/cordon", "cordon/test/probe"),
		build(goarch, "-ldflags=-X cordon/landlock.ceiling=4", "-o", dir+asOnUbuntu+"/", "cordon/cmd/cordon"))
	for _, folder := range []string{dir + asInDocker, dir + asOnUbuntu + asInDocker} {
		_ = os.Remove(folder + "/cordon") // or the link fails
		err = errors.Join(err, os.MkdirAll(folder, 0o755), os.Link(dir+"/probe", folder+"/cordon"))
	}
	return err
}

// HasNamespaces is false on a kernel that is set up to test the lack of them.
func HasNamespaces() bool { return !isMac && os.Getenv("CORDON_TEST_USERNS") != "off" }

// Each runs test in both tiers, as an ordinary user and, if the tests run as root, as root.
func Each(t *testing.T, test func(w *World)) {
	t.Helper()
	if HasNamespaces() {
		EachUser(t, test)
	}
	EachReduced(t, test)
}

// EachUser is Each for the full tier alone.
func EachUser(t *testing.T, test func(w *World)) {
	t.Helper()
	if !HasNamespaces() {
		t.Skip("this test is of the full tier")
	}
	t.Run("user", func(t *testing.T) { test(Ordinary(t)) })
	if os.Geteuid() == 0 {
		t.Run("root", func(t *testing.T) { test(Own(t)) })
	}
}

// EachReduced is Each for the reduced tier alone. The ordinary user has Ubuntu 24.04's Landlock, and the other the kernel's.
func EachReduced(t *testing.T, test func(w *World)) {
	t.Helper()
	t.Run("reduced-user", func(t *testing.T) { test(Ordinary(t).Reduce(true)) })
	t.Run("reduced-own", func(t *testing.T) { test(Own(t).Reduce(false)) })
}

// EachTier runs test once in each tier, in the world that create makes.
func EachTier(t *testing.T, create func(*testing.T) *World, test func(w *World)) {
	t.Helper()
	if isMac {
		test(create(t))
		return
	}
	if HasNamespaces() {
		t.Run("full", func(t *testing.T) { test(create(t)) })
	}
	t.Run("reduced", func(t *testing.T) { test(create(t).Reduce(true)) })
}

// Reduce takes user namespaces from the world's cordon, which must then find that out.
func (w *World) Reduce(asUbuntu bool) *World {
	if w.Reduced, w.bin = true, Bin+asInDocker; asUbuntu {
		w.bin = Bin + asOnUbuntu + asInDocker
	}
	w.Setenv("PATH", w.bin+":"+w.Getenv("PATH"))
	return w
}

// Tier is the name of the one that the world's commands run in.
func (w *World) Tier() string {
	if w.isSeatbelt {
		return "seatbelt"
	}
	if w.Reduced {
		return "reduced"
	}
	return "full"
}

// Lacks reports whether cordon declares that a guarantee does not hold here.
// TestTheTableIsTrue holds each declaration to the kernel.
func (w *World) Lacks(guarantee string) bool {
	w.T.Helper()
	if w.notEnforced == nil {
		var result struct {
			NotEnforced []string `json:"not_enforced"`
		}
		probe := *w
		probe.Dir = w.Mkdir(w.Top + "/asking")
		probe.Env = append(slices.Clone(w.Env), "HOME="+w.Mkdir(w.Top+"/asking-home"))
		w.Check(json.Unmarshal([]byte(probe.Cordon("--json", "true").Exits(0).Stdout), &result))
		w.notEnforced = result.NotEnforced
	}
	return slices.Contains(w.notEnforced, guarantee)
}

// Require skips the test where a guarantee is declared not to hold.
func (w *World) Require(guarantee string) {
	w.T.Helper()
	if w.Lacks(guarantee) {
		w.T.Skipf("%s is not enforced here", guarantee)
	}
}

// CordonWithLandlock4 returns the path of a build of cordon that uses no Landlock ABI past 4, as on Ubuntu 24.04.
func CordonWithLandlock4() string { return Bin + asOnUbuntu + "/cordon" }
