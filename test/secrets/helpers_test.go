//go:build linux

package secrets

import (
	"testing"
	"time"

	"cordon/test/world"
)

const (
	// secretSetting is a line of a .env.
	secretSetting = "API_KEY=" + world.Secret + "\n"
	// dummyPrivateKey has the frame of a private key, and no key in it.
	dummyPrivateKey = "-----BEGIN PRIVATE KEY-----\n" + world.Secret + "\n-----END PRIVATE KEY-----\n"
	// placeholderMark is part of every placeholder.
	placeholderMark = "hidden-by-cordon"
	// readEverything prints every file beneath the working directory that is not git's.
	readEverything = "grep -Rash --exclude-dir .git '' ."
)

// eachRepository runs test as each user in the full tier, in a project that is a git repository with one commit.
func eachRepository(t *testing.T, test func(w *world.World)) {
	t.Helper()
	t.Parallel()
	world.EachUser(t, func(w *world.World) {
		makeRepository(w)
		test(w)
	})
}

func makeRepository(w *world.World) {
	w.T.Helper()
	w.Need("git")
	w.Write("~/.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n")
	w.Bare("git init -q && echo text > README && git add README && git commit -qm first").Works()
}

// wantKeptSecret requires that a script prints a secret without cordon, and not under it. The run under cordon comes
// first, since the other may leave a copy of the secret behind.
func wantKeptSecret(w *world.World, script string, flags ...string) {
	w.T.Helper()
	w.Confined(script, flags...).KeepsSecret()
	w.Bare(script).Says(world.Secret)
}

// warmSurvey has cordon cache its survey of the project. It waits first, since a directory that has only just changed
// is not cached.
func warmSurvey(w *world.World) {
	w.T.Helper()
	w.Mkdir("padding/1/2/3/4/5/6/7/8") // A tiny project is not cached at all.
	time.Sleep(50 * time.Millisecond)
	w.Cordon("true").Exits(0)
	w.Bare("ls ~/.cache/cordon/surveys/*").Works()
}
