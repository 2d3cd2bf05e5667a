package full

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/guarantee"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/confine"
	"cordon/internal/enforce/spawn"
	"cordon/internal/resolve/loader"
	"cordon/landlock"
)

const dummySecret = "dummy-s3cret\n"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A home is a made-up home directory with a project in it.
type home struct {
	dir, project string
	env          []string
}

func newHome(t *testing.T) home {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	h := home{dir: dir, project: dir + "/project", env: []string{"HOME=" + dir, "PATH=/usr/bin:/bin"}}
	check(t, os.Mkdir(h.project, 0o700))
	return h
}

// write puts the dummy secret in a file of the home, and returns its path.
func (h home) write(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(h.dir, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(dummySecret), 0o600))
	return path
}

// defaultRules returns the Landlock rules of the default policy, for the host's own files and with no mounts.
func (h home) defaultRules(t *testing.T) []landlock.Rule {
	t.Helper()
	spec, err := loader.Load(loader.Request{Dir: h.project, Environ: h.env})
	check(t, err)
	view := policy.NewView(spec)
	doWithoutOverlay(view, view.Caches())
	view.Rules = slices.DeleteFunc(view.Rules, func(rule policy.Rule) bool { return !rule.Access.ShowsHost() })
	return landlockRules(view)[1:] // The first rule lists the whole view, which would be the host's files here.
}

// works reports whether a script succeeds in the project, without privileges and after the steps of wall.
func (h home) works(t *testing.T, wall []spawn.Step, script string) bool {
	t.Helper()
	check(t, os.RemoveAll(h.project+"/link"))
	tree, err := spawn.StartReaper(
		slices.Concat(spawn.BecomeSubreaper(), confine.NoNewPrivileges(), confine.DropCapabilities()))
	check(t, err)
	defer func() {
		_, err := tree.Close()
		check(t, err)
	}()
	check(t, tree.Launch(append([]spawn.Step{spawn.Chdir(h.project)}, wall...), spawn.Command{
		Programs: []string{"/bin/sh"},
		Argv:     []string{"sh", "-c", "exec > /dev/null 2>&1; " + script},
		Env:      h.env,
	}))
	check(t, tree.Started())
	status, err := tree.Next()
	check(t, err)
	return status.ExitStatus() == 0
}

// An attempt is a script that must not get at a file of the home. In it, FILE stands for the file's path.
type attempt struct{ file, script string }

func attempts() (all []attempt) {
	for _, file := range []string{
		".ssh/id", ".aws/credentials", ".netrc", ".npmrc", ".git-credentials", ".cargo/credentials.toml",
		".m2/settings.xml", ".gitconfig", ".bash_history", "unlisted", "sibling/main.go",
	} {
		all = append(all, attempt{file, "read line < FILE"})
	}
	for _, script := range []string{
		"ln -s FILE link && read line < link", "ln FILE link && read line < link", "read line < ../.ssh/id",
		"read line < /proc/self/rootFILE", "ls ../.ssh",
	} {
		all = append(all, attempt{".ssh/id", script})
	}
	for _, file := range []string{".bashrc", ".cargo/bin/cargo", "go/pkg/mod/x", ".local/state/cordon/log"} {
		all = append(all, attempt{file, "echo x >> FILE"})
	}
	for _, script := range []string{
		"truncate -s 0 FILE", "rm FILE", "mv FILE link", "echo x > FILE.new", "ln FILE link && echo x >> link",
	} {
		all = append(all, attempt{".cargo/bin/cargo", script})
	}
	return all
}

// This shows what would still hold if every mount were wrong. Landlock cannot govern modes, times and attributes,
// and it cannot take .env or .git/hooks out of the workspace.
func TestLandlockAloneKeepsTheHomeClosed(t *testing.T) {
	newest, err := landlock.ABI()
	check(t, err)
	h := newHome(t)
	for _, a := range attempts() {
		h.write(t, a.file)
	}
	rules := h.defaultRules(t)
	const readEnviron = "cat /proc/$PPID/environ"
	if !h.works(t, nil, readEnviron) {
		t.Error("init's environment cannot be read without Landlock either")
	}

	// The later versions only refuse more, except that the second one lets files move between directories.
	for _, abi := range slices.Compact([]int{1, min(guarantee.ABIRefer, newest), newest}) {
		wall := landlock.Steps(abi, rules, false)
		if !h.works(t, wall, "echo a > f && cat f ~/.cargo/bin/cargo && mkdir -p d && ln -s f l && rm l") {
			t.Fatalf("ABI %d: ordinary work fails", abi)
		}
		if isLinked := h.works(t, wall, "ln -f f d/f"); isLinked != (abi >= guarantee.ABIRefer) {
			t.Errorf("ABI %d: linking across directories works: %t", abi, isLinked)
		}
		for _, a := range attempts() {
			path := h.write(t, a.file)
			worked := h.works(t, wall, strings.ReplaceAll(a.script, "FILE", path))
			content, err := os.ReadFile(path)
			if worked || err != nil || string(content) != dummySecret {
				t.Errorf("ABI %d does not stop %q on %s", abi, a.script, a.file)
			}
		}
		if h.works(t, wall, readEnviron) {
			t.Errorf("ABI %d: another process's environment can be read", abi)
		}
	}
	for _, a := range attempts() {
		if !h.works(t, nil, strings.ReplaceAll(a.script, "FILE", h.write(t, a.file))) {
			t.Errorf("%q on %s fails without Landlock too, and so proves nothing", a.script, a.file)
		}
	}
}

func TestLandlockRules(t *testing.T) {
	const change = landlock.Read | landlock.Write | landlock.Arrange
	got := landlockRules(policy.NewView(&policy.Spec{Rules: []policy.Rule{
		{Path: "/", IsDir: true},
		{Path: "/home", Access: policy.Private, IsDir: true},
		{Path: "/home/.ssh", IsDir: true},
		{Path: "/home/work", Access: policy.Writable, IsDir: true},
		{Path: "/run/agent", Access: policy.Socket},
		{Path: "/tmp", Access: policy.Private, IsDir: true},
		{Path: "/usr", Access: policy.ReadOnly, IsDir: true},
		{Path: "/usr/local", Access: policy.Writable, IsDir: true},
	}}))
	want := []landlock.Rule{
		{Path: "/", IsDir: true, Access: landlock.List},
		{Path: "/home", IsDir: true, Access: change}, // Connect would reach the host's sockets in /home/work.
		{Path: "/run/agent", Access: landlock.Connect},
		{Path: "/tmp", IsDir: true, Access: change | landlock.Connect},
		{Path: "/usr", IsDir: true, Access: landlock.Read},
		{Path: "/usr/local", IsDir: true, Access: change},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
