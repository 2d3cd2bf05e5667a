//go:build linux

package limits

import (
	"os"
	"strings"
	"testing"

	"cordon/test/world"
)

func TestDiskFillers(t *testing.T) {
	t.Parallel()
	const three = "head -c 3M /dev/zero > a; head -c 3M /dev/zero > ${TMPDIR:-/tmp}/b; head -c 3M /dev/zero > ~/.c"
	for name, script := range map[string]string{
		"one file":         "head -c 20M /dev/zero > f" + linger,
		"three places":     three + linger,
		"short-lived":      "for i in $(seq 40); do head -c 512K /dev/zero > f$i; done" + linger,
		"orphans":          "for i in $(seq 40); do (head -c 512K /dev/zero > f$i &); done" + linger,
		"fallocate":        "fallocate -l 20M f" + linger,
		"an older file":    "head -c 20M /dev/zero >> older" + linger,
		"an unlinked file": "exec 3> f; rm f; head -c 20M /dev/zero >&3" + linger,
		"a closed folder": "mkdir d; exec 3> d/f; chmod 0 d; for i in $(seq 40); do head -c 2M /dev/zero >&3; " +
			"sleep 0.02; done" + linger,
		"back-dated":         "fallocate -l 20M f; touch -d 2001-01-01 f ." + linger,
		"ends before a poll": "exec fallocate -l 60M f",
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(w *world.World) {
				w.Write("older", "line\n")
				wantEnd(w, "disk", script, "--disk", "8m")
			})
		})
	}
	t.Run("a folder that was closed before", func(t *testing.T) {
		each(t, func(w *world.World) {
			// Anywhere else the survey would hide a directory that it cannot list, and nothing could be written there.
			w.Bare("mkdir -p node_modules/d/sub; chmod 100 node_modules/d; sleep 0.05").Works()
			wantEnd(w, "disk", "for i in $(seq 40); do head -c 2M /dev/zero >> node_modules/d/sub/f || exit; "+
				"sleep 0.02; done"+linger, "--disk", "8m")
		})
	})
	t.Run("ephemeral", func(t *testing.T) {
		each(t, func(w *world.World) { wantEnd(w, "disk", three+linger, "--disk", "8m", "--ephemeral") })
	})
}

func TestDiskIsWhatTheRunTakesUp(t *testing.T) {
	t.Parallel()
	each(t, func(w *world.World) {
		big := strings.Repeat("x", 20<<20)
		w.Write("log", big)
		w.Write("data", big)
		// With a cache on the host, the session gets an overlay, whose layer counts too.
		w.Write("~/.cache/go-build/README", "")
		w.Confined("true").Works()
		run := w.Pause(
			`echo more >> log; mv data moved; ln moved linked; truncate -s 1G sparse; head -c 30M /dev/zero > /dev/null
			pause; sleep 1.2; echo done`, "--disk", "8m")
		w.Check(os.WriteFile(w.Top+"/elsewhere", []byte(big), 0o644))
		if out := run.Resume(); out != "done\n" {
			w.T.Errorf("got %q", out)
		}
		w.Confined("for i in $(seq 10); do head -c 3M /dev/zero > f; sync f; rm f; done", "--disk", "8m").Works()
	})
}

func TestDefaultSparesTheLastOfADisk(t *testing.T) {
	t.Parallel()
	each(t, func(w *world.World) {
		if w.Bare("unshare -cm --keep-caps mount -t tmpfs none .").Code != 0 {
			w.T.Skip("this test needs a user namespace, for a small file system")
		}
		smallWith := func(before, script string) world.Outcome {
			return w.Finish(w.Command("unshare", "-cm", "--keep-caps", "sh", "-c",
				`mount -t tmpfs -o size=100m none "$PWD" && cd "$PWD" && eval "$1" && exec cordon -c "$0"`, script,
				before))
		}
		small := func(script string) world.Outcome { return smallWith("", script) }
		const build = "for i in $(seq 31); do head -c 3M /dev/zero > new; mv new $i; done"
		smallWith(build, build+"; sleep 0.6").Works()
		small("head -c 80M /dev/zero > f; sleep 0.6").Works()
		small("head -c 95M /dev/zero > f" + linger).Exits(137).
			Says("of disk, nearly all that the machine had left").Says("--disk")
	})
}
