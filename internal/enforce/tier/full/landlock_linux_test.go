package full

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/enforce/confine"
	"cordon/internal/enforce/spawn"
	"cordon/internal/resolve/loader"
	"cordon/landlock"
	"cordon/test/world"
)

// underLandlockAlone runs a script on the host's own files, with no mount wall
// and so with no private folders. It reports whether the script succeeded.
func underLandlockAlone(w *world.World, abi int, script string) bool {
	w.T.Helper()
	loaded, err := loader.Load(loader.Request{Dir: w.Dir, Environ: w.Env})
	w.Check(err)
	spec := policy.NewView(loaded)
	spec.Rules = slices.DeleteFunc(spec.Rules, func(r policy.Rule) bool { return !r.Access.ShowsHost() })
	withoutOverlay(spec, spec.Caches())
	rules := landlockRules(spec)[1:] // the first lists the view, which is the host's here

	tree, err := spawn.Start(unix.CLONE_NEWUSER|unix.CLONE_NEWPID, mapUser())
	w.Check(err)
	defer func() { _, err := tree.Close(); w.Check(err) }()
	w.Check(tree.Launch(
		slices.Concat([]spawn.Step{spawn.Chdir(w.Dir)}, confine.NoNewPrivileges(), confine.DropCapabilities(),
			landlock.Steps(abi, rules, false)),
		spawn.Command{Programs: []string{"/bin/sh"}, Argv: []string{"sh", "-c", "exec > /dev/null 2>&1; " + script}, Env: w.Env}))
	w.Check(tree.Started())
	status, err := tree.Next()
	w.Check(err)
	return status.ExitStatus() == 0
}

// TestLandlockAlone covers the reading and writing cases that Landlock can
// express. It cannot govern modes, times and attributes, nor carve .env and
// .git/hooks out of the workspace.
func TestLandlockAlone(t *testing.T) {
	newest, err := landlock.ABI()
	if err != nil {
		t.Fatal(err)
	}
	for abi := 1; abi <= newest; abi++ {
		if !slices.Contains([]int{1, 2, 3, 5, 6, newest}, abi) {
			continue // nothing changes for files
		}
		t.Run(fmt.Sprint("ABI ", abi), func(t *testing.T) {
			w := world.Own(t)
			w.Write("~/.cargo/bin/cargo", "tool")
			if !underLandlockAlone(w, abi, "echo a > f && cat f ~/.cargo/bin/cargo && mkdir d && ln -s f l && rm -r d f l") {
				t.Fatal("ordinary work fails")
			}
			if linked := underLandlockAlone(w, abi, "mkdir d && touch f && ln f d/f"); linked != (abi >= 2) {
				t.Errorf("linking across folders: %v", linked)
			}
			refused := func(names, ways []string) {
				for _, name := range names {
					for _, way := range ways {
						script := "rm -f link; " + strings.ReplaceAll(way, "FILE", w.Write(name, world.Secret))
						if underLandlockAlone(w, abi, script) || w.Read(name) != world.Secret {
							t.Errorf("not stopped: %s", script)
						}
						w.Bare(script).Works()
					}
				}
			}
			refused([]string{
				"~/.ssh/id", "~/.aws/credentials", "~/.netrc", "~/.npmrc", "~/.git-credentials", "~/.cargo/credentials.toml",
				"~/.m2/settings.xml", "~/.gitconfig", "~/.bash_history", "~/unlisted", "~/sibling/main.go",
			}, []string{
				"cat FILE", "ln -s FILE link && cat link", "ln FILE link && cat link", "cat ../../../../../..FILE",
				"cat /proc/self/rootFILE", "ls $(dirname FILE)",
			})
			writes := []string{"echo x >> FILE", "truncate -s 0 FILE", "rm FILE", "mv FILE moved", "echo x > FILE.new", "ln FILE link && echo x >> link"}
			refused([]string{"~/.bashrc", "~/.cargo/bin/cargo", "~/go/pkg/mod/x", "~/.local/state/cordon/log"}, writes)

			environ := fmt.Sprintf("cat /proc/%d/environ", os.Getpid())
			if w.Bare(environ).Works(); underLandlockAlone(w, abi, environ) {
				t.Error("another process's environment can be read")
			}
		})
	}
}
