package notify

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/seccomp"
)

// serve runs work under a filter, and answers its calls with handle until it is done.
func serve(t *testing.T, options seccomp.Options, handle func(*Call), work func()) {
	t.Helper()
	done := make(chan struct{})
	filter, listener := underFilter(t, options, func() {
		defer close(done)
		work()
	})
	must(t, Listen(filter, listener, Scope{}, handle))
	<-done
}

func TestReplies(t *testing.T) {
	trapping := seccomp.Options{Traps: []seccomp.Trap{{Name: "unlinkat"}}}
	reporting := seccomp.Options{ReportRefusals: true, RefuseDebugging: true}
	mediating := seccomp.Options{Host: &seccomp.Host{}}

	// The kernel itself would fail each of these calls with an errno that tells it from the listener.
	missing := filepath.Join(t.TempDir(), "missing")
	trapped := func() error { return unix.Unlinkat(unix.AT_FDCWD, missing, 0) }
	mediated := func() error { return unix.Fchmod(-1, 0) }
	refused := func() error {
		_, err := unix.PidfdGetfd(-1, 0, 0)
		return err
	}
	leave := func(*Call) {}
	skip := func(c *Call) { c.Skip(0) }
	allow := func(c *Call) { c.Allow() }
	refuseThenRelent := func(c *Call) {
		c.Skip(unix.EROFS)
		c.Skip(0)
		c.Return(0)
		c.Allow()
	}
	postpone := func(c *Call) {
		later := c.Postpone()
		go func() {
			later.Skip(unix.EXDEV)
			_ = later.Send()
		}()
	}
	for name, c := range map[string]struct {
		options seccomp.Options
		call    func() error
		handle  func(*Call)
		want    error
	}{
		"a trapped call goes on":           {trapping, trapped, leave, unix.ENOENT},
		"a trapped call can be skipped":    {trapping, trapped, skip, nil},
		"the first refusal stays":          {trapping, trapped, refuseThenRelent, unix.EROFS},
		"an answer can come later":         {trapping, trapped, postpone, unix.EXDEV},
		"a mediated call fails":            {mediating, mediated, leave, unix.EPERM},
		"a mediated call can be allowed":   {mediating, mediated, allow, unix.EBADF},
		"a refused call cannot be allowed": {reporting, refused, allow, unix.EPERM},
		"a refused call cannot be skipped": {reporting, refused, skip, unix.EPERM},
	} {
		t.Run(name, func(t *testing.T) {
			var got error
			heard := 0
			handle := func(call *Call) {
				heard++
				c.handle(call)
			}
			serve(t, c.options, handle, func() { got = c.call() })
			if heard != 1 || !errors.Is(got, c.want) {
				t.Errorf("got %v after %d notifications, want %v after one", got, heard, c.want)
			}
		})
	}
}

func TestARealCallIsDecoded(t *testing.T) {
	dir := openPath(t, t.TempDir())
	var from, to Lookup
	var op Op
	var pid int
	handle := func(c *Call) {
		op, pid = c.Op, c.PID()
		from, _ = c.Lookup()
		to, _ = c.NewLookup()
		c.Skip(0)
	}
	serve(t, seccomp.Options{Traps: []seccomp.Trap{{Name: "linkat"}}}, handle, func() {
		_ = unix.Linkat(int(dir), "old", unix.AT_FDCWD, "new", unix.AT_SYMLINK_FOLLOW)
	})
	if op != Link || pid != os.Getpid() {
		t.Errorf("got operation %d of process %d", op, pid)
	}
	if from.Dir != dir || from.Path != "old" || !from.Follow {
		t.Errorf("the source is %+v", from)
	}
	if to.Dir != unix.AT_FDCWD || to.Path != "new" || to.Follow {
		t.Errorf("the new name is %+v", to)
	}
}

func TestKernelsOnWhichReceivingEnds(t *testing.T) {
	for release, want := range map[string]bool{
		"5.15.0-91-generic": false, "6.2.0": false, "6.10.14": false, "": false, "custom": false,
		"6.11.0": true, "6.12-rc1": true, "7.0.1": true,
	} {
		if got := receivingEndsWithLastProcess(release); got != want {
			t.Errorf("%q gives %v", release, got)
		}
	}
}
