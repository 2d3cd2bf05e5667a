//go:build linux

package held

import (
	"testing"

	"cordon/test/world"
)

// The next run would not find the config at its new path, and so would not mask it.
func TestAMaskedConfigIsNotMovedOutOfSight(t *testing.T) {
	each(t, func(w *world.World) {
		const token = "dummy0token0123456789"
		w.Bare("mkdir node_modules && git init -q nested && " +
			"git -C nested remote add origin https://dev:" + token + "@example.test/x").Works()
		w.Confined("mv nested/.git nested/other").Fails().Says("cordon: note")
		w.Confined("mv nested node_modules/").Fails().Says("cordon: note")
		w.Confined("! grep -rs " + token + " .").Exits(0)
		w.Bare("grep -c " + token + " nested/.git/config").Prints("1\n")
	})
}

func TestAGitFileIsJudgedWhenItComesFromAHeldFolder(t *testing.T) {
	each(t, func(w *world.World) {
		w.Confined("mkdir sub; echo 'gitdir: /tmp/other' > .claude/skills/p; mv .claude/skills/p sub/.git")
		w.Bare("! grep -s gitdir sub/.git").Works()
	})
}

// The host would get an empty directory to mount on, and no run starts with that for a policy.
func TestAPolicyCannotBeMadeAFolder(t *testing.T) {
	each(t, func(w *world.World) {
		w.Confined("mkdir .cordon.toml").Fails().Says("cannot be held")
		w.Confined("mkdir d && mv d .cordon.toml").Fails()
		w.Confined("echo works").Prints("works\n")
	})
}

// With that file open, a command could add to a change after the user has read it and allowed it.
func TestTheFileThroughWhichAChangeIsAppliedIsNotACommands(t *testing.T) {
	each(t, func(w *world.World) {
		w.Write(".cordon-applying", "shown\n")
		for _, script := range []string{
			"echo more >> .cordon-applying", "mv file .cordon-applying", "ln .cordon-applying other",
			"echo more > .claude/.cordon-applying",
		} {
			w.Confined(script).Fails().Says("protected")
		}
		w.Bare("cat .cordon-applying").Prints("shown\n")
		w.Confined("rm .cordon-applying").Works()
	})
}
