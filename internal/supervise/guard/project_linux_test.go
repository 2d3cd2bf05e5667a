package guard

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/supervise/fileop"
)

const (
	harmlessConfig = "[user]\n\tname = A\n"
	harmfulSetting = "[core]\n\tpager = run-me\n"
)

// A project is a made-up tree with a policy. The tests play the command: they ask the guard, and then make the
// change themselves. All paths are relative to the writable workspace, which has these neighbours:
//
//	../home     a private home directory, with the user's own Documents in it
//	../shm      a private directory that ends with the run
//	../visible  a read-only directory
//	../hidden   a directory with no rule
type project struct {
	*testing.T
	spec  *policy.View
	guard *Guard
}

// newProject makes a workspace with its own repository, and another one in old/. No guard is running yet.
func newProject(t *testing.T) *project {
	t.Helper()
	p := &project{T: t, spec: &policy.View{}}
	p.spec.Workspace = hostfs.RealPath(t.TempDir()) + "/work"
	p.spec.Home = p.path("../home")
	for _, dir := range []string{"../home/Documents", "../shm", "../visible", "../hidden"} {
		p.must(os.MkdirAll(p.path(dir), 0o755))
	}
	p.makeGitDir(".git")
	p.makeGitDir("old/.git")
	p.write(".git/hooks/pre-push", "the user's hook")
	p.write(".envrc", "the user's text")

	p.spec.Rules = []policy.Rule{
		{Path: "/", Access: policy.Hidden},
		{Path: p.path("."), Access: policy.Writable},
		{Path: p.path(".envrc"), Access: policy.ReadOnly},
		{Path: p.path(".git/config"), Access: policy.ReadOnly, GitConfig: true},
		{Path: p.path(".git/hooks"), Access: policy.ReadOnly},
		{Path: p.path("../home"), Access: policy.Private},
		{Path: p.path("../shm"), Access: policy.Private, Lifetime: policy.ForRun},
		{Path: p.path("../visible"), Access: policy.ReadOnly},
	}
	p.spec.Absent = []policy.Rule{{Path: p.path(".vscode/tasks.json"), Access: policy.ReadOnly}}
	p.spec.Unmovable = []string{p.path(".git")}
	p.spec.GitDirs = []string{p.path(".git")}
	p.spec.GitHooks = []string{p.path(".git/hooks")}
	return p
}

// start begins a run without mounts.
func (p *project) start() *project {
	slices.SortFunc(p.spec.Rules, func(a, b policy.Rule) int { return hostfs.ComparePaths(a.Path, b.Path) })
	p.guard = New(p.spec, sessionStore{p.spec})
	return p
}

// startWithMounts begins a run in which the command's root directory is root. Nothing is really mounted, so the guard
// finds each protected file that exists under root exposed, and calls mount for it.
func (p *project) startWithMounts(root string, mount mountFunc) *project {
	fd, err := unix.Open(root, unix.O_PATH|unix.O_CLOEXEC, 0)
	p.must(err)
	p.Cleanup(func() { _ = unix.Close(fd) })
	p.spec.HasMounts = true
	p.start()
	p.guard.KeepCovered(fd, mount)
	return p
}

// A sessionStore keeps the files in the private home, and knows of no other session.
type sessionStore struct{ spec *policy.View }

func (s sessionStore) Keeps(path string) bool     { return hostfs.Within(path, s.spec.Home) }
func (sessionStore) HostPath(path string) string  { return path }
func (sessionStore) InAnySession(string) []string { return nil }

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) path(name string) string { return filepath.Join(p.spec.Workspace, name) }

func (p *project) at(name string) event.Place {
	return event.Place{Path: p.path(name), Exists: hostfs.Exists(p.path(name))}
}

func (p *project) write(name, text string) {
	p.Helper()
	p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	p.must(os.WriteFile(p.path(name), []byte(text), 0o644))
}

func (p *project) makeGitDir(dir string) {
	p.Helper()
	for _, name := range []string{"objects/pack", "refs", "hooks"} {
		p.must(os.MkdirAll(p.path(dir+"/"+name), 0o755))
	}
	p.write(dir+"/HEAD", "ref: refs/heads/main\n")
	p.write(dir+"/config", harmlessConfig)
}

// create is a command's write, which the guard must allow.
func (p *project) create(name, text string) {
	p.Helper()
	p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	v, isAnswered := p.guard.Hold(Request{
		Change: event.Create, Kind: fileop.Open, At: p.at(name), Argv: argv("sh"),
		Decode: func() (fileop.Call, error) {
			return fileop.Call{Kind: fileop.Open, Flags: unix.O_CREAT | unix.O_WRONLY | unix.O_TRUNC, Mode: 0o644}, nil
		},
	})
	if !isAnswered {
		p.allows(p.guard.Change(event.Create, p.at(name)))
		p.write(name, text)
		return
	}
	if v.Opened == nil {
		p.Fatalf("%s cannot be opened: %+v", name, v)
	}
	_, err := v.Opened.WriteString(text)
	p.must(errors.Join(err, v.Opened.Close()))
}

// gitInit makes a repository as a command would, with HEAD last.
func (p *project) gitInit(dir string) {
	p.Helper()
	for _, name := range []string{"objects", "refs"} {
		p.allows(p.guard.MakeFolder(p.at(dir+"/"+name), argv("git")))
		p.must(os.MkdirAll(p.path(dir+"/"+name), 0o755))
	}
	p.create(dir+"/HEAD", "ref: refs/heads/main\n")
}

// setConfig changes the config of a git directory as git would.
func (p *project) setConfig(gitDir, text string) Verdict {
	p.Helper()
	p.create(gitDir+"/config.lock", text)
	return p.guard.Rename(p.at(gitDir+"/config.lock"), p.at(gitDir+"/config"), false)
}

func argv(words ...string) func() []string { return func() []string { return words } }

func (p *project) allows(v Verdict) {
	p.Helper()
	if v.Refuses() || v.Done {
		p.Errorf("the call does not go on to the kernel: %+v", v)
	}
}

// refuses checks a verdict. reason is empty if the policy's own rule explains it.
func (p *project) refuses(v Verdict, errno unix.Errno, reason event.Reason, target string) {
	p.Helper()
	if v.Errno != errno || v.Denial.Reason != reason || v.Denial.Target != p.path(target) {
		p.Errorf("want %v, %q for %s, got %+v", errno, reason, target, v)
	}
}

func (p *project) holds(name, want string) {
	p.Helper()
	if got, err := os.ReadFile(p.path(name)); err != nil || string(got) != want {
		p.Errorf("%s: got %q, %v, want %q", name, got, err, want)
	}
}

// finishesWith ends the run, and checks the findings, each written as "REASON PATH".
func (p *project) finishesWith(want ...string) {
	p.Helper()
	findings, err := p.guard.Finish()
	p.must(err)
	var got []string
	for _, finding := range findings {
		got = append(got, string(finding.Reason)+" "+strings.TrimPrefix(finding.Target, p.spec.Workspace+"/"))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		p.Errorf("got the findings %q, want %q", got, want)
	}
}
