package watch

import (
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
	"cordon/internal/supervise/notify"
)

func callOf(name string, args ...uint64) *notify.Call {
	call := &notify.Call{Signature: notify.SignatureOf(name)}
	copy(call.Args[:], args)
	return call
}

func TestTheLaunchEndsWithTheCommandsFirstCall(t *testing.T) {
	const argv = 0x8000
	for _, first := range []*notify.Call{callOf("execve", 1, 0x9000), callOf("open", 1, 0, argv)} {
		var l launch
		for _, address := range []uint64{argv, argv, argv - 8} {
			if !l.includes(callOf("execve", 1, address)) {
				t.Errorf("an attempt with the argv at %#x is not part of the launch", address)
			}
		}
		if l.includes(first) {
			t.Errorf("the command's %s is part of the launch", first.Name)
		}
		if l.includes(callOf("execve", 1, argv)) {
			t.Error("the launch has begun again")
		}
	}
}

func TestACommandIsJudgedByItsFile(t *testing.T) {
	view := &policy.View{}
	view.Commands.Deny = []policy.CommandRule{{Pattern: "git push"}}
	for _, c := range []struct {
		path, argv string
		want       bool
	}{
		{"/usr/bin/git", "git push", true},
		{"/usr/bin/git", "ls push", true},
		{"/usr/bin/git", "git status", false},
		{"/usr/bin/git", "", false},
		{"/usr/bin/echo", "git push", false},
	} {
		if _, isRefused := commandDenial(view, c.path, strings.Fields(c.argv)); isRefused != c.want {
			t.Errorf("refusing %s as %q is %v", c.path, c.argv, isRefused)
		}
	}
}

func TestMustBeNew(t *testing.T) {
	const exclusive = unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL
	if !mustBeNew("file", exclusive) {
		t.Error("O_CREAT with O_EXCL may open an old file")
	}
	if mustBeNew("file", exclusive&^unix.O_CREAT) || mustBeNew("file", exclusive&^unix.O_EXCL) {
		t.Error("one of the two flags is enough")
	}
	if mustBeNew("link/", exclusive) {
		t.Error("a slash at the end makes no difference")
	}
}

func TestIsUseMark(t *testing.T) {
	for _, c := range []struct {
		argv, path string
		want       bool
	}{
		{"/usr/local/go/bin/go build", "/cache/go-build/00/12ab-d", true},
		{"go run .", "/cache/go-build/00/12ab-d/program", true},
		{"go build", "/cache/go-build/trim.txt", false},
		{"touch x", "/cache/go-build/00/12ab-d", false},
		{"", "/cache/go-build/00/12ab-d", false},
	} {
		if got := isUseMark(c.path, func() []string { return strings.Fields(c.argv) }); got != c.want {
			t.Errorf("%q on %s gives %v", c.argv, c.path, got)
		}
	}
}

func TestDescribeRefused(t *testing.T) {
	icmp := callOf("socket", unix.AF_INET, unix.SOCK_DGRAM, unix.IPPROTO_ICMP)
	icmp.Skip(unix.EPROTONOSUPPORT)
	for want, call := range map[string]*notify.Call{
		"socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP)": icmp,
		"socket(AF_INET6, SOCK_RAW)":                callOf("socket", unix.AF_INET6, unix.SOCK_RAW|unix.SOCK_CLOEXEC),
		"socket(99, SOCK_STREAM)":                   callOf("socket", 99, unix.SOCK_STREAM),
		"ioctl(TIOCSTI)":                            callOf("ioctl", 0, 1<<32|unix.TIOCSTI),
		"mount":                                     callOf("mount"),
	} {
		if got := describeRefused(call); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestIsHostOnly(t *testing.T) {
	sandbox := t.TempDir() + "/"
	const table = "the heading\n0: 0100007F:0002 00000000:0000 0A 0:0 00:0 0 0 0 11\n"
	if err := os.WriteFile(sandbox+"tcp", []byte(table), 0o600); err != nil {
		t.Fatal(err)
	}
	// The host's table is made up, and so fresh that it is not read again.
	onHost := map[string]bool{proc.PortName(1): true, proc.PortName(2): true}
	host := hostListeners{"tcp": {names: onHost, readAt: time.Now().Add(time.Hour)}}
	for port, want := range map[uint16]bool{1: true, 2: false, 3: false} {
		if got := host.isHostOnly(sandbox, "tcp", proc.PortName(port)); got != want {
			t.Errorf("port %d gives %v", port, got)
		}
	}
}
