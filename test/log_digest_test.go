//go:build linux

package test

import (
	"testing"

	"cordon/test/world"
)

// An ephemeral run without mounts keeps its private directories under a random name, which is no part of the policy.
func TestEqualPoliciesAreLoggedWithEqualDigests(t *testing.T) {
	w := world.Own(t)
	digest := func(flags ...string) string {
		w.Confined("true", append([]string{"--ephemeral", "--tier", "reduced"}, flags...)...).Exits(0)
		return lastRun(w).Digest
	}
	first := digest()
	w.WantEqual(digest(), first)
	if digest("--read", w.Mkdir("~/more")) == first {
		t.Errorf("another policy has the same digest, %q", first)
	}
}
