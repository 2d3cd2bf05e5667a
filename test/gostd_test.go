//go:build linux

package test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/test/world"
)

// refusals maps each of Go's tests that passes only without cordon to the reason. A name includes its subtests. Under
// cordon each of them skips, and does not fail.
var (
	refusals = map[string]string{
		"net.TestMultiPathTCP": "MPTCP sockets are refused, as Landlock cannot govern them",
	}
	refusalsToRoot = map[string]string{
		"net.TestIPConnRemoteName":           "raw sockets are refused",
		"net.TestIPConnSpecificMethods":      "raw sockets are refused",
		"os/exec.TestFindExecutableVsNoexec": "mounting is refused",
	}
)

var (
	verdictLine = regexp.MustCompile(`(?m)^\s*--- (PASS|FAIL|SKIP): (\S+)`)
	lastLine    = regexp.MustCompile(`(?m)^(PASS|FAIL)$`)
)

// This test runs the tests of Go's standard library with and without cordon, and compares the results.
func TestGoStandardLibrary(t *testing.T) {
	for _, pkg := range []string{"os", "os/exec", "os/signal", "path/filepath", "archive/tar", "net"} {
		t.Run(pkg, func(t *testing.T) {
			binary := t.TempDir() + "/pkg.test"
			if out, err := exec.Command("go", "test", "-c", "-vet=off", "-o", binary, pkg).
				CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			content, err := os.ReadFile(binary)
			if err != nil {
				t.Fatal(err)
			}
			world.EachUser(t, func(w *world.World) {
				w.T.Parallel()
				w = world.WithGo(w.T, w)
				w.Write("pkg.test", string(content))
				w.Bare(`chmod +x pkg.test && mkdir .git src && ` +
					`cp -rL "$(go env GOROOT)"/src/{os,path,archive,net,testdata} src && chmod -R u+w src`).Works()
				w.Dir = w.Path("src/" + pkg)
				compareVerdicts(w, pkg, []string{w.Path("pkg.test"), "-test.short", "-test.v", "-test.timeout=4m"})
			})
		})
	}
}

func compareVerdicts(w *world.World, pkg string, argv []string) {
	// The run without cordon gets a network namespace with only loopback, and its own temporary directory. The shell
	// stays as the session leader. Were the test binary the leader, a terminal that it opens would become its
	// controlling terminal.
	cmd := w.Command("probe", append([]string{"in-loopback", "sh", "-c", `"$@"; exit`, "sh"}, argv...)...)
	cmd.Env = append(cmd.Env, "TMPDIR="+w.TempDir("/tmp"))
	attr := cmd.SysProcAttr
	attr.Cloneflags = unix.CLONE_NEWNET
	if w.UID != 0 {
		attr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}
	if os.Geteuid() != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: w.UID, HostID: w.UID, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	}
	bare, confined := w.Finish(cmd), w.Cordon(argv...)

	verdicts := map[string]string{}
	for _, match := range verdictLine.FindAllStringSubmatch(confined.Stdout, -1) {
		verdicts[match[2]] = match[1]
	}
	passed, refused := 0, 0
	for _, match := range verdictLine.FindAllStringSubmatch(bare.Stdout, -1) {
		name := match[2]
		top, _, _ := strings.Cut(name, "/")
		switch {
		case match[1] != "PASS":
		case verdicts[name] == "PASS":
			passed++
		case refusals[pkg+"."+top] != "" || w.UID == 0 && refusalsToRoot[pkg+"."+top] != "":
			refused++
		default:
			_, log, _ := strings.Cut(confined.Stdout, "=== RUN   "+name+"\n")
			w.T.Errorf("%s passes bare, and confined it is %q:\n%.300s", name, verdicts[name], log)
		}
	}
	w.T.Logf("%s as uid %d: %d pass both ways, %d are refused", pkg, w.UID, passed, refused)
	if passed == 0 || !lastLine.MatchString(bare.Stdout) {
		w.T.Errorf("the bare run did not get to its end:\n%s\n%.2000s",
			bare.Stdout[max(len(bare.Stdout)-1000, 0):], bare.Stderr)
	}
}
