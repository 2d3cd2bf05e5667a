//go:build linux

package test

import (
	"fmt"
	"testing"

	"cordon/test/world"
)

// inOwnNamespaces runs a script as root in a new user namespace. The limits under /proc/sys/user are separate there, so
// the script can change them without affecting the host.
func inOwnNamespaces(w *world.World, script string, flags ...string) world.Outcome {
	w.T.Helper()
	if !world.HasNamespaces() {
		w.T.Skip("this test needs user namespaces")
	}
	w.Need("unshare")
	// bash would exec the script's last command. The added exit keeps it alive for the script's background jobs.
	return w.Finish(w.Command("unshare", append(flags, "-Ur", "bash", "-ec", script+"\nexit")...))
}

var namespaceKinds = map[string]string{"user": "-U", "pid": "-pf", "net": "-n", "mnt": "-m", "ipc": "-i", "uts": "-u"}

func TestAUsedUpQuotaDoesNotLowerTheTier(t *testing.T) {
	for kind, flag := range namespaceKinds {
		t.Run(kind, func(t *testing.T) {
			w := world.Ordinary(t)
			w.Write(".env", world.Secret)
			// This allows a single namespace of the kind, and keeps it in use until the script ends.
			useUp := fmt.Sprintf("echo 1 > /proc/sys/user/max_%s_namespaces\n", kind) +
				fmt.Sprintf("coproc unshare %s sh -c 'echo; read _'; read -r <&${COPROC[0]}\n", flag)
			inOwnNamespaces(w, useUp+"cordon --tier reduced cat .env").Says(world.Secret)
			inOwnNamespaces(w, useUp+"cordon cat .env").Exits(125).
				Says("the limit on namespaces is reached").Says("--tier reduced")
			inOwnNamespaces(w, useUp+"cordon explain").Says("tier: full")
			inOwnNamespaces(w, useUp+"cordon doctor --json").Exits(1).Says(`"quota"`)
			if kind != "user" {
				inOwnNamespaces(w, useUp+"unshare -Ur cordon cat .env").Exits(125).Says("outer user namespace")
			}
		})
	}
}

func TestALimitOfZeroGivesTheReducedTier(t *testing.T) {
	for kind := range namespaceKinds {
		t.Run(kind, func(t *testing.T) {
			w := world.Ordinary(t)
			forbid := fmt.Sprintf("echo 0 > /proc/sys/user/max_%s_namespaces\n", kind)
			if r := decode(w, inOwnNamespaces(w, forbid+"cordon --json true").Exits(0)); r.Tier != "reduced" {
				t.Errorf("the tier is %q", r.Tier)
			}
			inOwnNamespaces(w, forbid+"cordon explain").Says("tier: reduced")
			inOwnNamespaces(w, forbid+"cordon doctor --tier full").Exits(1).
				Says("user.max_" + kind + "_namespaces is 0")
		})
	}
}
