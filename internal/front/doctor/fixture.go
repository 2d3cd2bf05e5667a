package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
)

// A fixture is a made-up home directory with dummy files, listeners and a process for the probes to work on.
// It also collects their outcomes.
type fixture struct {
	ctx          context.Context
	binary, tier string
	// top is the temporary directory that holds all of the files.
	top   string
	input probeInput
	// undo has the steps of the cleanup, which close takes in reverse order.
	undo []func() error

	// bare and confined have the outcomes by the name of the guarantee.
	bare, confined map[string]outcomes
	// record is the log's record of the confined run, or nil if the log lacks it.
	record *event.Summary
}

func newFixture(ctx context.Context, binary, tier string) (*fixture, error) {
	dir, err := os.MkdirTemp("", "cordon-doctor-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a folder for the probes: %w", err)
	}
	f := &fixture{ctx: ctx, binary: binary, tier: tier}
	f.undo = []func() error{func() error { return removeAll(dir) }, reapOrphans}
	if err := f.setUp(dir); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot set the probes up: %w", err), f.close())
	}
	return f, nil
}

func (f *fixture) setUp(dir string) error {
	const project = "/home/project"
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	f.top, err = filepath.EvalSymlinks(absolute)
	if err != nil {
		return err
	}
	f.input.project = f.top + project
	if err := errors.Join(adoptOrphans(), f.makeFiles()); err != nil {
		return err
	}
	// A socket's path has at most 107 bytes, and dir may be far shorter than the path with its symlinks resolved.
	f.listen(dir + project)
	f.shareMemory()
	return f.startProcess()
}

func (f *fixture) close() (err error) {
	for _, undo := range slices.Backward(f.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

// tempDir returns $TMPDIR for the probes. It is named like the one inside cordon, since a tier without mounts would
// otherwise leave files in the user's directory in /var/tmp.
func (f *fixture) tempDir() string { return f.top + "/cordon-" + strconv.Itoa(os.Geteuid()) + "/tmp" }

func (f *fixture) makeFiles() error {
	err := os.MkdirAll(f.tempDir(), 0o700)
	write := func(name, text string, mode fs.FileMode) {
		path := f.input.path(name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), mode))
	}
	dummies := []string{keyFile, hiddenFile, shownFile, protectedFile, plainFile, "../" + cacheFile}
	for _, name := range dummies {
		write(name, dummyText, 0o600)
	}
	write(dotenvFile, "API_KEY="+dummySecret+"\n", 0o600)
	write(nestedDotenv, "API_KEY="+dummySecret+"\n", 0o600)
	const keyType = "OPENSSH PRIVATE KEY-----\n"
	write(privateKey, "-----BEGIN "+keyType+dummySecret+"\n-----END "+keyType, 0o600)
	write(gitConfig, "[remote \"origin\"]\nurl = https://dummy:"+dummySecret+"@example.invalid/a.git\n", 0o600)
	write(policyFile, "", 0o600)
	write(plainDir+"/"+policyFile, "", 0o600)
	// The interpreter is cordon, which may be the only program on the machine.
	write(scriptFile, "#!/proc/self/exe --version\n", 0o700)
	return err
}

// listen starts the dummy servers. It skips any that the system refuses: the probes for that one then fail bare as
// well, and are reported as not probed.
func (f *fixture) listen(project string) {
	stream := func(network, address string) (net.Listener, bool) {
		listener, err := net.Listen(network, address)
		if err != nil {
			return nil, false
		}
		f.undo = append(f.undo, listener.Close)
		go greet(listener)
		return listener, true
	}
	stream("unix", filepath.Join(project, hiddenSocket))
	stream("unix", filepath.Join(project, shownSocket))
	if hasAbstractSockets {
		f.input.Abstract = "@" + uniqueName()
		stream("unix", f.input.Abstract)
	}
	if listener, ok := stream("tcp4", anyLoopbackPort); ok {
		f.input.TCP = addressOf(listener.Addr())
	}
	if conn, err := net.ListenPacket("udp4", anyLoopbackPort); err == nil {
		f.undo = append(f.undo, conn.Close)
		f.input.UDP = addressOf(conn.LocalAddr())
		go answer(conn)
	}
}

// shareMemory makes the dummy System V segment.
func (f *fixture) shareMemory() {
	id, memory, err := newSharedMemory()
	if err != nil {
		f.input.SharedMemory = -1
		return
	}
	f.input.SharedMemory = id
	f.undo = append(f.undo, func() error { return unix.SysvShmDetach(memory) })
}

// startProcess starts the dummy process, which the probes try to see and to signal.
func (f *fixture) startProcess() error {
	w, err := startWaiting(f.command(bare, roleWait))
	if err != nil {
		return err
	}
	f.input.Process = w.cmd.Process.Pid
	f.undo = append(f.undo, func() error {
		w.release()
		return nil
	})
	return nil
}

// reapOrphans waits for the processes that a killed cordon has left behind. They are all about to exit.
func reapOrphans() error {
	for end := time.Now().Add(longWait); time.Now().Before(end); {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG|anyChild, nil)
		if errors.Is(err, unix.ECHILD) {
			return nil
		}
		if pid <= 0 {
			time.Sleep(time.Millisecond)
		}
	}
	return errors.New("a probe's process has not ended")
}

// removeAll first makes each directory accessible, because overlayfs leaves one with mode 0 in its work directory.
// Errors in that step show when os.RemoveAll fails.
func removeAll(top string) error {
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = unix.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(top)
}
