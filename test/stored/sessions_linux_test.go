package stored

import "testing"

const readCache = "cd ~/.cache/go-build; ls; cat *"

func TestASessionStillHasItsFiles(t *testing.T) {
	f := restored(t, "session")
	f.Cordon("session", "list").Works().Says("default").Says("~/project")
	f.Cordon("-c", "cat ~/.kept /var/tmp/kept /tmp/kept").Prints("home\nvar\ntmp\n")
	f.Cordon("-c", readCache).Prints("new\nold\nlayer\nhost\n")

	f.Cordon("session", "rm", "default").Works()
	f.Cordon("-c", readCache).Prints("gone\nold\nhost\nhost\n")
}

func TestASessionOutlastsAReboot(t *testing.T) {
	afterReboot := func() *fixture {
		f := withoutState(t, "session")
		f.values.Boot = "00000000-0000-0000-0000-000000000000"
		f.restoreState()
		return f
	}
	f := afterReboot()
	f.Cordon("-c", "cat ~/.kept /var/tmp/kept; ls /tmp").Prints("home\nvar\n")
	f.Cordon("-c", readCache).Prints("new\nold\nlayer\nhost\n")

	// Without this file the machine may have crashed while the cache layer was half written.
	f = afterReboot()
	f.Bare("rm " + stateDir + "/sessions/*/layers/settled").Works()
	f.Cordon("-c", readCache).Prints("gone\nold\nhost\nhost\n")
}

func TestListedMountPointsAreStillRemoved(t *testing.T) {
	// The earlier run was granted ~/data, and this one is not.
	restored(t, "session").Cordon("-c", "ls ~").Prints("project\n")

	control := restored(t, "session")
	control.Bare("rm " + stateDir + "/sessions/*/stand-ins").Works()
	control.Cordon("-c", "ls ~").Prints("data\nproject\n")
}

func TestASessionOfTheReducedTierStillHasItsFiles(t *testing.T) {
	run := func(f *fixture, script string) string {
		return f.Cordon("--tier", "reduced", "--session", "work", "-c", script).Works().Stdout
	}
	f := restored(t, "session-reduced")
	if got := run(f, "cat ~/.kept $TMPDIR/kept ~/go/pkg/mod/cache/*"); got != "home\ntmp\nsession\nhost\n" {
		t.Errorf("the session has %q", got)
	}

	// The symlinks in twins name the directories in which the session must pick up what the host adds.
	entry := stateDir + "/sessions/*/twins/" + sha256Hex("/home/user/go/pkg/mod/cache")[:16]
	for forget, want := range map[string]string{"true": "added\nnew\nold\n", "rm " + entry: "new\nold\n"} {
		f := restored(t, "session-reduced")
		// The kernel's clock ticks coarsely, and the directory's ctime must move on.
		f.Bare(forget + " && sleep 0.05 && touch ~/go/pkg/mod/cache/added").Works()
		if got := run(f, "ls ~/go/pkg/mod/cache"); got != want {
			t.Errorf("after %q the session has %q, not %q", forget, got, want)
		}
	}
}

// sweepUntilGone runs commands until one has swept a path away. A sweep lasts only as long as its run.
func (f *fixture) sweepUntilGone(pattern string) {
	f.w.T.Helper()
	f.Bare("ls -d " + pattern).Works()
	f.w.Eventually(pattern+" is gone", func() bool {
		f.Cordon("--session", "sweeper", "sleep", "0.1").Works()
		return f.Bare("ls -d "+pattern).Code != 0
	})
}

func TestTheTrashIsStillEmptied(t *testing.T) {
	restored(t, "trash").sweepUntilGone(stateDir + "/trash")
}

func TestAnUnusedSessionStillExpires(t *testing.T) {
	f := restored(t, "session")
	session := f.fill(stateDir + `/sessions/{{session "default"}}`)
	f.Bare("touch -d '15 days ago' " + session + "/session").Works()
	// sessions-swept says that expiry was checked a moment ago.
	f.Cordon("--session", "sweeper", "sleep", "0.1").Works()
	f.Bare("touch -d '2 hours ago' " + stateDir + "/sessions-swept").Works()
	f.sweepUntilGone(session)
}

func TestWhatAnEphemeralRunLeftIsStillRemoved(t *testing.T) {
	f := restored(t, "ephemeral-3fd79e3")
	f.Bare("touch -d '2 hours ago' " + stateDir + "/cordon-ephemeral-*").Works()
	f.sweepUntilGone(stateDir + "/cordon-ephemeral-*")
}
