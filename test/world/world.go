// Package world is the harness of the black-box tests. A World is a temporary home directory with a project in it, a
// user, and an environment that has the built cordon on its PATH. Start reading at World in this file, then outcome.go
// for running commands and asserting on them, and tiers.go for running one test in each tier and as each user.
package world

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Secret is part of every dummy secret, so that a test can search any output for a leak.
const Secret = "dummy-s3cret"

// Bin is the directory with the built cordon and probe. Every user can run them.
var Bin string

// Main builds the programs and runs the tests. If CORDON_TEST_BIN names a directory of built programs, it uses those.
func Main(m interface{ Run() int }) int {
	syscall.Umask(0o022)
	Bin = os.Getenv("CORDON_TEST_BIN")
	if Bin != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "cordon-test-")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		Bin = dir + "/bin"
		err = errors.Join(os.Chmod(dir, 0o755), Build(Bin, runtime.GOARCH))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot build cordon:", err)
		return 1
	}
	return m.Run()
}

// A World is the files, the user and the environment in which one test runs commands.
type World struct {
	T *testing.T
	// Top is a temporary directory. Home is inside it, and Project inside Home.
	Top, Home, Project string
	// Dir is the working directory of commands. It starts as Project.
	Dir string
	Env []string
	UID int
	// Reduced is set if cordon runs in a tier without mounts: reduced or seatbelt.
	Reduced bool

	// bin is the directory with the build of cordon that this world runs.
	bin         string
	isSeatbelt  bool
	notEnforced []string
	credential  *syscall.Credential
}

// Own makes a world whose commands run as the user who runs the tests.
func Own(t *testing.T) *World {
	t.Helper()
	return create(t, nil)
}

// Ordinary makes a world whose commands do not run as root. If the tests do, it uses the account daemon.
func Ordinary(t *testing.T) *World {
	t.Helper()
	if os.Geteuid() != 0 {
		return Own(t)
	}
	// The account nobody would not do: inside a user namespace, all other users' files appear to be nobody's.
	account, err := user.Lookup("daemon")
	if err != nil {
		Missing(t, "an account named daemon")
	}
	uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
	if err := errors.Join(uidErr, gidErr); err != nil {
		t.Fatal(err)
	}
	return create(t, &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)})
}

func create(t *testing.T, credential *syscall.Credential) *World {
	t.Helper()
	w := &World{
		T:          t,
		UID:        os.Geteuid(),
		Reduced:    !HasNamespaces(),
		bin:        Bin,
		isSeatbelt: isMac,
		credential: credential,
	}
	if credential != nil {
		w.UID = int(credential.Uid)
	}
	w.Top = w.TempDir("")
	w.Home = w.Top + "/home"
	w.Project = w.Home + "/project"
	w.Dir = w.Project
	w.Env = []string{"HOME=" + w.Home, "PATH=" + Bin + ":/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8", "TERM=xterm"}
	w.Mkdir(w.Project)
	return w
}

// TempDir makes a directory under parent that the world's user owns, and removes it after the test.
func (w *World) TempDir(parent string) string {
	dir, err := os.MkdirTemp(parent, "cordon-world-")
	w.Check(err)
	dir, err = filepath.EvalSymlinks(dir)
	w.Check(err)
	w.own(dir)
	w.T.Cleanup(func() {
		// Tools and tests leave directories behind whose mode forbids removing their entries.
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = os.Chmod(path, 0o700)
			}
			return nil
		})
		w.Check(os.RemoveAll(dir))
	})
	return dir
}

// Check ends the test on an error.
func (w *World) Check(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

// Missing skips a test for lack of a tool or feature. With CI=true it fails instead, since CI must have them all.
func Missing(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI lacks %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// Need puts tools on the world's PATH, or skips the test.
func (w *World) Need(tools ...string) {
	w.T.Helper()
	for _, tool := range tools {
		if w.Bare("command -v "+tool).Code == 0 {
			continue
		}
		if path, err := exec.LookPath(tool); err == nil {
			w.Setenv("PATH", w.Getenv("PATH")+":"+filepath.Dir(path))
		}
		if w.Bare("command -v "+tool).Code != 0 {
			Missing(w.T, tool)
		}
	}
}

// Setenv sets a variable for the world's commands.
func (w *World) Setenv(name, value string) {
	w.Env = slices.DeleteFunc(w.Env, func(v string) bool { return strings.HasPrefix(v, name+"=") })
	w.Env = append(w.Env, name+"="+value)
}

// Getenv returns a variable of the world's environment, or "".
func (w *World) Getenv(name string) string {
	for _, v := range w.Env {
		if value, ok := strings.CutPrefix(v, name+"="); ok {
			return value
		}
	}
	return ""
}

// Path makes a name absolute. ~/ is the world's home, and a relative name starts at the project.
func (w *World) Path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(w.Home, rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.Project, name)
}

// own gives a file to the world's user.
func (w *World) own(path string) {
	if w.credential != nil {
		w.Check(os.Lchown(path, int(w.credential.Uid), int(w.credential.Gid)))
	}
}

// Mkdir makes a directory and its missing parents, owned by the world's user. It returns the absolute path.
func (w *World) Mkdir(name string) string {
	path := w.Path(name)
	if _, err := os.Stat(path); err != nil {
		w.Mkdir(filepath.Dir(path))
		w.Check(os.Mkdir(path, 0o755))
		w.own(path)
	}
	return path
}

// Write makes a file that the world's user owns, and returns its absolute path. A script with #! is executable.
func (w *World) Write(name, content string) string {
	path, mode := w.Path(name), fs.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	w.Mkdir(filepath.Dir(path))
	w.Check(os.WriteFile(path, []byte(content), mode))
	w.own(path)
	return path
}

// Link makes a symlink that the world's user owns.
func (w *World) Link(name, target string) {
	w.Mkdir(filepath.Dir(w.Path(name)))
	w.Check(os.Symlink(target, w.Path(name)))
	w.own(w.Path(name))
}

// Read returns a file's content, or "" if there is none.
func (w *World) Read(name string) string {
	content, _ := os.ReadFile(w.Path(name))
	return string(content)
}

// Command prepares a program to run as the world's user, in a new session (setsid) and so with no terminal. The names
// cordon and probe stand for the built programs.
func (w *World) Command(name string, args ...string) *exec.Cmd {
	switch name {
	case "cordon":
		name = w.bin + "/" + name
	case "probe":
		name = Bin + "/" + name
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	w.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = w.Dir
	cmd.Env = append(slices.Clone(w.Env), "PWD="+w.Dir)
	cmd.WaitDelay = 5 * time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: w.credential, Setsid: true}
	return cmd
}

// Eventually polls until a condition holds, and ends the test if that takes over 20 seconds.
func (w *World) Eventually(what string, holds func() bool) {
	w.T.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.T.Fatalf("gave up waiting until %s", what)
		}
	}
}
