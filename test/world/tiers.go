package world

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"testing"
)

// These are directories in Bin.
const (
	// asOnUbuntu has a build of cordon that uses no Landlock ABI past 4, which is what Ubuntu 24.04 has.
	asOnUbuntu = "/abi4"
	// asInDocker exists beside each build of cordon. The "cordon" in it is a hard link to the probe, which installs
	// a seccomp filter that refuses user namespaces, as Docker's does, and then executes the build beside it.
	asInDocker = "/docker"
)

// build runs go build for an architecture.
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
		// A link from an earlier build would make os.Link fail.
		_ = os.Remove(folder + "/cordon")
		err = errors.Join(err, os.MkdirAll(folder, 0o755), os.Link(dir+"/probe", folder+"/cordon"))
	}
	return err
}

// HasNamespaces reports whether the full tier can be tested. It is false on macOS, and on the kernels that test/kernels
// boots without user namespaces.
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

// EachReduced is Each for the reduced tier alone. The ordinary user's cordon is limited to Landlock ABI 4, and the
// other uses all that the kernel has.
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

// Reduce makes user namespaces fail for the world's cordon, so that it must fall back to the reduced tier by itself.
// With asUbuntu it also limits Landlock to ABI 4.
func (w *World) Reduce(asUbuntu bool) *World {
	w.Reduced = true
	w.bin = Bin + asInDocker
	if asUbuntu {
		w.bin = Bin + asOnUbuntu + asInDocker
	}
	w.Setenv("PATH", w.bin+":"+w.Getenv("PATH"))
	return w
}

// Tier returns the name of the tier that the world's commands run in.
func (w *World) Tier() string {
	if w.isSeatbelt {
		return "seatbelt"
	}
	if w.Reduced {
		return "reduced"
	}
	return "full"
}

// Lacks reports whether cordon lists a guarantee as not enforced in this world. TestTheTableIsTrue checks that list
// against what the kernel really allows.
func (w *World) Lacks(guarantee string) bool {
	w.T.Helper()
	if w.notEnforced == nil {
		var result struct {
			NotEnforced []string `json:"not_enforced"`
		}
		// The run that asks gets a home and a project of its own, so that it leaves no trace in the test's.
		asker := *w
		asker.Dir = w.Mkdir(w.Top + "/asking")
		asker.Env = append(slices.Clone(w.Env), "HOME="+w.Mkdir(w.Top+"/asking-home"))
		w.Check(json.Unmarshal([]byte(asker.Cordon("--json", "true").Exits(0).Stdout), &result))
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
