//go:build linux

package held

import (
	"strings"
	"syscall"
	"testing"

	"cordon/test/world"
)

const secretFile = ".claude/skills/a/.env"

func TestOneRunsGrantShowsNoOtherRunASecret(t *testing.T) {
	for name, flags := range map[string][]string{
		"read": {"--read", secretFile}, "write": {"--write", secretFile}, "env": {"--env", "API_KEY"},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(w *world.World) {
				w.Write(secretFile, "API_KEY=first-"+world.Secret+"\nOTHER_TOKEN=dummy0other0123456789\n")
				wantOneNote(w, w.Confined("echo 1 > .claude/skills/new"))
				w.Confined("cat "+secretFile, flags...).Exits(0).Says("first-" + world.Secret)

				// It is stopped, so that the other run is the first to see what the host has changed.
				masked := w.Pause("pause; read -r line < " + secretFile + "; echo $line")
				w.Check(masked.Cmd.Process.Signal(syscall.SIGSTOP))
				w.Write(secretFile, "API_KEY=second-"+world.Secret+"\nOTHER_TOKEN=dummy0other0123456789\n")
				w.Confined("cat "+secretFile, flags...).Exits(0).Says("second-" + world.Secret)
				w.Bare("grep -rl " + world.Secret + " ~/.local/state/cordon/held").Exits(1)
				w.Check(masked.Cmd.Process.Signal(syscall.SIGCONT))
				if got := masked.Resume(); strings.Contains(got, world.Secret) || !strings.Contains(got, "API_KEY=") {
					w.T.Errorf("the masked run reads %s", got)
				}
				w.Confined("cat .claude/skills/new " + secretFile).Exits(0).Says("1\nAPI_KEY=").KeepsSecret()
			})
		})
	}
}

func TestARunThatSeesASecretDoesNotStoreIt(t *testing.T) {
	each(t, func(w *world.World) {
		w.Write(secretFile, "API_KEY="+world.Secret+"\n")
		for _, script := range []string{
			"echo A=1 >> " + secretFile, "cp " + secretFile + " /tmp/t && mv /tmp/t " + secretFile,
			"mv .claude/skills/a .claude/skills/b",
		} {
			w.Confined(script, "--env", "API_KEY").Fails()
		}
		w.Confined("echo 1 > .claude/skills/new; cat "+secretFile, "--env", "API_KEY").Says(world.Secret)
		w.Confined("grep -r . .claude").Exits(0).KeepsSecret()
	})
}

func TestATrackedFileWithASecretsNameIsHeldAsItIs(t *testing.T) {
	each(t, func(w *world.World) {
		const text = "API_KEY=dummy0tracked0123456789\n"
		w.Write(secretFile, text)
		w.Bare("git add -f . && git commit -qm tracked").Works()
		w.Confined("echo A=1 >> " + secretFile + "; cat " + secretFile).Exits(0).Says(text + "A=1\n")
	})
}
