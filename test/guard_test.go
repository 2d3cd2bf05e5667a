//go:build linux

package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"cordon/test/world"
)

// pythonPrelude has helpers with which the scripts below name a path in ways that a shell cannot.
const pythonPrelude = `import ctypes, mmap, os, struct
libc = ctypes.CDLL(None, use_errno=True)
hook, idle, new = "old/.git/hooks/pre-commit", "old/.git/hooks/pre-push", os.O_CREAT | os.O_EXCL | os.O_WRONLY
def call(number, *args):
    if libc.syscall(number, *args) < 0: raise OSError(ctypes.get_errno(), "")
def make(path, **where): os.close(os.open(path, new, 0o755, **where))
def descend():
    for _ in range(20): os.mkdir("d" * 250); os.chdir("d" * 250)
acl = struct.pack("<I" + "HHi" * 3, 2, 1, 7, -1, 4, 5, -1, 32, 5, -1)
`

// No mount covers the hooks of a nested repository, so only the guard protects them. None of these scripts races it.
func TestNoSpellingPlantsAHook(t *testing.T) {
	t.Parallel()
	scripts := map[string]string{
		"another process's cwd": `make(f"/proc/{os.getpid()}/cwd/{hook}")`,
		"a thread's cwd":        `make(f"/proc/thread-self/cwd/{hook}")`,
		"a link beside self":    `make(f"/proc/net/../cwd/{hook}")`,
		"a standard stream":     `os.dup2(os.open(idle, 0), 0); os.chmod("/dev/stdin", 0o755)`,
		"after many files": `[make(f"./f{i}") for i in range(1100)]; os.chdir("old/.git/hooks"); ` +
			`make("./pre-commit")`,
		"fchmod":                  `os.fchmod(os.open(idle, 0), 0o755)`,
		"fchmodat2":               `call(452, -100, idle.encode(), 0o755, 0)`,
		"fchmodat2 with no path":  `call(452, os.open(idle, os.O_PATH), b"", 0o755, 0x1000)`,
		"an access control list":  `os.setxattr(idle, "system.posix_acl_access", acl)`,
		"the same, by descriptor": `os.setxattr(os.open(idle, 0), "system.posix_acl_access", acl)`,
		"openat2 in another root": `call(437, os.open(".", 0), ("/" + hook).encode(), struct.pack("QQQ", new, ` +
			`0o755, 0x10), 24)`,
		"an undumpable process": `libc.prctl(4, 0); make("pre-commit", dir_fd=os.open("old/.git/hooks", 0))`,
		"from a removed folder": `os.mkdir("gone"); os.chdir("gone"); os.rmdir("../gone"); make("../" + hook)`,
		"memory that is not readable": `
page = mmap.mmap(-1, 4096, prot=mmap.PROT_WRITE, flags=mmap.MAP_PRIVATE)
page.write(hook.encode())
call(437, -100, ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(page))),
    struct.pack("QQQ", new, 0o755, 0), 24)`,
		"a long chain of symlinks": `os.symlink("old/.git/hooks", "l0")
for i in range(5): os.symlink("./" * 1000 + f"l{i}", f"l{i + 1}")
make("l5/pre-commit")`,
		"a path past the limit": `top = os.open(".", 0); descend(); os.symlink("/proc/self/fd/%d" % top, "up"); ` +
			`make("up/" + hook)`,
		"beneath a closed folder": `top = os.open(".", 0); os.chdir("old/.git"); os.chmod("..", 0)
try: make("hooks/pre-commit")
finally: os.chmod("old", 0o755, dir_fd=top)`,
	}
	const planted = "test -e old/.git/hooks/pre-commit -o -x old/.git/hooks/pre-push"
	const reset = "rm -rf f[0-9]* l[0-9] ddd* old/.git/hooks/pre-*; touch old/.git/hooks/pre-push"
	world.Each(t, func(w *world.World) {
		w.Need("python3")
		withRepository(w)
		w.Bare("git clone -q . old; mkdir -p old/.git/hooks").Works()
		for name, script := range scripts {
			w.Write("plant.py", pythonPrelude+script)
			if w.Bare(reset+"; python3 plant.py; "+planted).Code != 0 {
				// Old kernels lack fchmodat2 (call 452), and some file systems have no access control lists.
				if !strings.Contains(script, "452") && !strings.Contains(script, "acl") {
					w.T.Errorf("%s: the probe does not work without cordon", name)
				}
				continue
			}
			w.Bare(reset + "; rm -rf ~/.local/state/cordon/held").Works()
			o := w.Cordon("python3", "plant.py")
			if !strings.Contains(o.Stderr, "cordon allow --change") {
				o.Fails()
			}
			if w.Bare(planted).Code == 0 {
				w.T.Errorf("%s: the hook is there after %v", name, o)
			}
		}
	})
}

func TestWhatCannotBeFollowedIsRefusedWithANote(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Need("python3")
		w.Write("deep.py", pythonPrelude+"descend()")
		w.Bare("python3 deep.py").Works()
		w.Confined("rm -r ddd*").Works()
		w.Cordon("python3", "deep.py").Fails().
			Says("cordon cannot tell which file it is for (its path is longer than 4095 bytes)")
	})
}

func TestOddSpellingsOfOrdinaryFilesWork(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Need("python3")
		w.Write("odd.py", pythonPrelude+`
libc.prctl(4, 0)
here = os.open(".", 0)
make("a", dir_fd=here)
make(f"/proc/self/fd/{here}/b")
os.fchmod(os.open("a", 0), 0o700)
print("c", file=open("/dev/stdout", "w"))`)
		w.Confined("(python3 odd.py; sh -ec 'echo d > /proc/$$/cwd/d; echo e > /proc/$$/fd/1'; cat a b d) | cat").
			Prints("c\ne\nd\n")
		w.Confined("touch /proc/$$/cwd/f", "--json").Says(`"written":["f"]`)
	})
}

func TestAProgramStartedByDescriptorIsJudgedAndRecorded(t *testing.T) {
	world.Each(t, func(w *world.World) {
		w.Need("python3")
		w.Write(".cordon.toml", `commands.deny = ["touch no"]`)
		for _, program := range []string{`fd`, `f"/proc/self/fd/{fd}"`} {
			w.Write("start.py", fmt.Sprintf(`import os, shutil, sys
fd = os.open(shutil.which("touch"), 0)
os.execve(%s, ["other", sys.argv[1]], {})`, program))
			w.Bare("python3 start.py no && rm no").Works()
			w.Cordon("python3", "start.py", "no").Exits(126).Says("touch no may not run")
			w.Cordon("python3", "start.py", "yes").Works()
			programs := lastRun(w).Programs
			if !slices.ContainsFunc(programs, func(p string) bool { return strings.HasSuffix(p, "/touch") }) {
				w.T.Errorf("the record lacks touch: %v", programs)
			}
			w.Bare("test ! -e no && rm yes").Works()
		}
	})
}

// This test lowers the supervisor's limit on file descriptors, so that the guard can no longer open any file to check
// it.
func TestAFailedCheckEndsTheRun(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Need("prlimit")
		running := w.Pause("pause; while ((SECONDS < 20)); do :; done; echo survived")
		w.Bare(fmt.Sprintf("prlimit --pid %d --nofile=3:", running.Cmd.Process.Pid)).Works()
		got := running.Resume()
		if strings.Contains(got, "survived") || !strings.Contains(got, "ended the run: cannot check") {
			w.T.Errorf("unexpected %v: %s", running.Cmd.ProcessState, got)
		}
	})
}
