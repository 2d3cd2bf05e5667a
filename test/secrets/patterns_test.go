//go:build linux

package secrets

import (
	"fmt"
	"strings"
	"testing"

	"cordon/test/world"
)

func TestHidingAtAnyDepth(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		// Nobody has trusted this file, which only narrows.
		w.Write(".cordon.toml", `fs.hide = ["**/*.vault", "**/private/**", "ops/**/prod/token"]`)
		warmSurvey(w)
		for _, name := range []string{
			"top.vault", "a/b/c/x.vault", ".dotted/x.vault", "a/private/b/file", "ops/prod/token", "ops/a/b/prod/token",
		} {
			wantKeptSecret(w, "cat "+w.Write(name, world.Secret))
		}
		for _, name := range []string{"a/x.vault.txt", "a/privateer/file", "prod/token", "ops/prod/other"} {
			w.Confined("cat " + w.Write(name, "plain\n")).Prints("plain\n")
		}

		w.Confined("mkdir node_modules; mv a/b ops node_modules; mv a/private a/public; mv top.vault top").Fails()
		wantKeptSecret(w, readEverything)
	})
}

func TestProtectingAtAnyDepth(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Write(".cordon.toml", `fs.protect = ["**/*.lock", "**/migrations"]`)
		for _, name := range []string{"top.lock", "a/b/deps.lock", "a/db/migrations/1.sql"} {
			w.Write(name, "kept\n")
			for _, change := range []string{"echo x >> %s", "rm %s", "mv %s moved", "sed -i s/k/x/ %s"} {
				w.Confined(fmt.Sprintf(change, name)).Fails()
			}
			w.Confined("cat " + name).Prints("kept\n")
			w.Bare("echo x >> " + name).Works()
		}
		w.Confined("echo x > a/b/other").Works()
	})
}

func TestFifteenPatterns(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		var patterns []string
		for i := range 15 {
			patterns = append(patterns, fmt.Sprintf(`"**/*.kind%d"`, i))
			w.Write(fmt.Sprintf("%sfile.kind%d", strings.Repeat("d/", i), i), world.Secret+"\n")
		}
		w.Write(".cordon.toml", "fs.hide = ["+strings.Join(patterns, ", ")+"]")
		w.Bare(readEverything + " | grep -c " + world.Secret).Prints("15\n")
		wantKeptSecret(w, readEverything)
	})
}

func TestPatternsOutsideTheWorkspace(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Write("~/data/a/b/x.vault", world.Secret)
		w.Write("~/data/a/b/table", "rows\n")
		for _, pattern := range []string{"~/data/**/*.vault", "~/**/*.vault"} {
			flags := []string{"--read", "~/data", "--hide", pattern}
			wantKeptSecret(w, "cat ~/data/a/b/x.vault", flags...)
			w.Confined("cat ~/data/a/b/table", flags...).Prints("rows\n")
		}
		// A relative pattern starts at the workspace.
		w.Confined("cat ~/data/a/b/x.vault", "--read", "~/data", "--hide", "**/*.vault").Says(world.Secret)
	})
}

func TestNoGrantHasAnyDepth(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Cordon("--read", "~/**/data", "true").Exits(125).Says("**")
		w.Cordon("--hide", "a**/b", "true").Exits(125).Says("whole folders")
	})
}

func TestPruningNeedsTrust(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		w.Write("data/a/.env", secretSetting)
		w.Write("apps/.env", secretSetting)
		w.Write(".cordon.toml", `fs.prune = ["data"]`)
		w.Confined("cat data/a/.env").KeepsSecret().Says("ignored: fs.prune")
		w.Cordon("trust").Exits(0)
		w.Confined("cat data/a/.env").Prints(secretSetting)
		w.Confined("mv apps data").Fails()
		wantKeptSecret(w, "cat apps/.env data/apps/.env")
	})
}

func TestTooManySecretFilesNameTheKeyThatPrunes(t *testing.T) {
	eachRepository(t, func(w *world.World) {
		for i := range 1001 {
			w.Write(fmt.Sprintf("fixtures/%d.env", i), secretSetting)
		}
		refusal := w.Confined("cat fixtures/*").Exits(125).ShowsNoSecret().Says("more than 1000").Says("fs.prune")
		_, advice, _ := strings.Cut(refusal.Stderr, "prune = ")
		w.Write(".cordon.toml", "[fs]\nprune = "+advice)
		w.Cordon("trust").Exits(0)
		w.Cordon("true").Works()
	})
}
