//go:build linux

package secrets

import (
	"testing"

	"cordon/test/world"
)

// trackChangedEnv leaves a secret in a tracked .env, of which the branch "other" has another version.
func trackChangedEnv(w *world.World) {
	w.Bare("echo PORT=1 >.env; git add .env; git commit -qm env; git checkout -qb other; " +
		"echo PORT=2 >.env; git commit -qam other; git checkout -q main").Works()
	w.Write(".env", "PORT=1\n"+secretSetting)
}

func TestWhatGitWritesIsNotTheCommands(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		trackChangedEnv(w)
		for _, script := range []string{"git stash pop -q", "git stash pop -q; echo B=1 >>.env"} {
			w.Bare("git stash -q").Works()
			w.Confined(script).Exits(0)
			w.Bare("cat .env").Says(world.Secret)
			w.Confined("cat .env").KeepsSecret()
		}
	})
}
