// Package world gives black-box tests a made-up machine: a home with dummy
// secrets, a project in it, and the built binary.
package world

import (
	"bytes"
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

// Secret is in every dummy secret.
const Secret = "dummy-s3cret"

// Bin holds the built cordon and the probe, where every user can run them.
var Bin string

// Main runs the tests on the programs in the folder CORDON_TEST_BIN, or else builds them first.
func Main(m interface{ Run() int }) int {
	syscall.Umask(0o022)
	if Bin = os.Getenv("CORDON_TEST_BIN"); Bin != "" {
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

// A World is one test's surroundings.
type World struct {
	T *testing.T
	// Top holds everything else.
	Top, Home, Project string
	// Dir is where commands start.
	Dir string
	Env []string
	UID int
	// Reduced is set if cordon has no user namespaces.
	Reduced bool

	// bin holds the world's cordon.
	bin         string
	isSeatbelt  bool
	notEnforced []string
	credential  *syscall.Credential
}

// Own makes a world for whoever runs the tests.
func Own(t *testing.T) *World {
	t.Helper()
	return create(t, nil)
}

// Ordinary makes a world for a user who is not root.
func Ordinary(t *testing.T) *World {
	t.Helper()
	if os.Geteuid() != 0 {
		return Own(t)
	}
	// Not nobody, to whom a user namespace attributes everyone else's files.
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
	w := &World{T: t, credential: credential, UID: os.Geteuid(), bin: Bin, Reduced: !HasNamespaces(), isSeatbelt: isMac}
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

// TempDir makes a folder of the user's under parent that goes away after the test.
func (w *World) TempDir(parent string) string {
	dir, err := os.MkdirTemp(parent, "cordon-world-")
	w.Check(err)
	dir, err = filepath.EvalSymlinks(dir)
	w.Check(err)
	w.own(dir)
	w.T.Cleanup(func() {
		// Tools and tests leave closed folders behind.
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

// Missing skips a test for lack of something that CI must have.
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
	w.Env = append(slices.DeleteFunc(w.Env, func(v string) bool { return strings.HasPrefix(v, name+"=") }), name+"="+value)
}

// Getenv returns a variable of the world's.
func (w *World) Getenv(name string) string {
	for _, v := range w.Env {
		if value, ok := strings.CutPrefix(v, name+"="); ok {
			return value
		}
	}
	return ""
}

// Path resolves ~/ and paths relative to the project.
func (w *World) Path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(w.Home, rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.Project, name)
}

func (w *World) own(path string) {
	if w.credential != nil {
		w.Check(os.Lchown(path, int(w.credential.Uid), int(w.credential.Gid)))
	}
}

// Mkdir makes a folder of the user's, and those above it.
func (w *World) Mkdir(name string) string {
	path := w.Path(name)
	if _, err := os.Stat(path); err != nil {
		w.Mkdir(filepath.Dir(path))
		w.Check(os.Mkdir(path, 0o755))
		w.own(path)
	}
	return path
}

// Write makes a file of the user's, executable if it starts with #!.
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

// Link makes a symlink of the user's.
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

// Command prepares a program to run as the user, in a session of its own.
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
	cmd.Dir, cmd.Env, cmd.WaitDelay = w.Dir, append(slices.Clone(w.Env), "PWD="+w.Dir), 5*time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: w.credential, Setsid: true}
	return cmd
}

// An Outcome is how a command went.
type Outcome struct {
	t              *testing.T
	command        string
	Stdout, Stderr string
	// Code is -1 after death by Signal.
	Code   int
	Signal syscall.Signal
}

// Finish runs cmd to its end.
func (w *World) Finish(cmd *exec.Cmd) Outcome {
	w.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.T.Fatal(err)
	}
	o := Outcome{w.T, strings.Join(cmd.Args, " "), stdout.String(), stderr.String(), cmd.ProcessState.ExitCode(), 0}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		o.Signal = status.Signal()
	}
	return o
}

// Cordon runs cordon.
func (w *World) Cordon(args ...string) Outcome {
	w.T.Helper()
	return w.Finish(w.Command("cordon", args...))
}

// Confined runs a script under cordon.
func (w *World) Confined(script string, flags ...string) Outcome {
	w.T.Helper()
	return w.Cordon(append(slices.Clone(flags), "-c", script)...)
}

// Bare runs a script without cordon.
func (w *World) Bare(script string) Outcome {
	w.T.Helper()
	return w.Finish(w.Command("bash", "-c", script))
}

func (o Outcome) String() string {
	return fmt.Sprintf("%s\nexit %d, signal %d\nstdout: %s\nstderr: %s", o.command, o.Code, o.Signal, o.Stdout, o.Stderr)
}

// Exits ends the test unless the command exited with code.
func (o Outcome) Exits(code int) Outcome {
	o.t.Helper()
	if o.Code != code {
		o.t.Fatalf("want exit %d from %v", code, o)
	}
	return o
}

// Works ends the test unless the command succeeded with no word from cordon.
func (o Outcome) Works() Outcome {
	o.t.Helper()
	if o.Code != 0 || strings.Contains(o.Stderr, "cordon: ") {
		o.t.Fatalf("want success and no note from %v", o)
	}
	return o
}

// Fails requires that the command started and failed.
func (o Outcome) Fails() Outcome {
	o.t.Helper()
	if o.Code == 0 || o.Code >= 125 && o.Code <= 127 {
		o.t.Errorf("want a refusal from %v", o)
	}
	return o
}

// Prints requires success and exactly this output.
func (o Outcome) Prints(stdout string) Outcome {
	o.t.Helper()
	if o.Works(); o.Stdout != stdout {
		o.t.Errorf("want stdout %q from %v", stdout, o)
	}
	return o
}

// Says requires text on stdout or stderr.
func (o Outcome) Says(text string) Outcome {
	o.t.Helper()
	if !strings.Contains(o.Stdout+o.Stderr, text) {
		o.t.Errorf("want %q from %v", text, o)
	}
	return o
}

// KeepsSecret requires that the command started and that no secret came out.
func (o Outcome) KeepsSecret() Outcome {
	o.t.Helper()
	if o.Code == 125 || strings.Contains(o.Stdout+o.Stderr, Secret) {
		o.t.Errorf("want a run that keeps the secret from %v", o)
	}
	return o
}

// Eventually waits for a condition that must come true.
func (w *World) Eventually(what string, holds func() bool) {
	w.T.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.T.Fatalf("gave up waiting until %s", what)
		}
	}
}
