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
	"cordon/internal/base/policy"
)

// A lab is a made-up home with dummy files, listeners and a process, and what runs in it have shown.
type lab struct {
	ctx          context.Context
	binary, tier string
	// top holds all of the files.
	top   string
	scene scene
	undo  []func() error

	// bare and confined are by guarantee. record is the confined run's, or nil if the log lacks it.
	bare, confined map[string]outcomes
	record         *event.Summary
}

func openLab(ctx context.Context, binary, tier string) (*lab, error) {
	// The name may be far shorter than the real path, and a socket's has 107 bytes at most.
	name, err := os.MkdirTemp("", "cordon-doctor-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a folder for the probes: %w", err)
	}
	l := &lab{ctx: ctx, binary: binary, tier: tier}
	l.undo = []func() error{func() error { return removeAll(name) }, reapOrphans}
	if l.top, err = filepath.Abs(name); err == nil {
		l.top, err = filepath.EvalSymlinks(l.top)
	}
	const project = "/home/project"
	if l.scene.project = l.top + project; err == nil {
		err = errors.Join(adoptOrphans(), l.makeFiles())
	}
	if err == nil {
		l.listen(name + project)
		l.shareMemory()
		err = l.startProcess()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot set the probes up: %w", err), l.close())
	}
	return l, nil
}

func (l *lab) close() (err error) {
	for _, undo := range slices.Backward(l.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

// temporary is named as inside cordon. Otherwise the reduced tier would keep files of its own in the user's folder in /var/tmp.
func (l *lab) temporary() string { return l.top + "/cordon-" + strconv.Itoa(os.Geteuid()) + "/tmp" }

func (l *lab) makeFiles() error {
	err := os.MkdirAll(l.temporary(), 0o700)
	write := func(name, text string, mode fs.FileMode) {
		path := l.scene.path(name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), mode))
	}
	for _, name := range []string{keyFile, hiddenFile, shownFile, dotenvFile, protectedFile, plainFile, "../" + cacheFile} {
		write(name, dummyText, 0o600)
	}
	write(policyFile, "", 0o600)
	write(plainFolder+"/"+policyFile, "", 0o600)
	write(scriptFile, "#!/proc/self/exe --version\n", 0o700) // cordon may be the only program there is
	return err
}

// listen does without what the system refuses. The probes for that then fail bare, and say so.
func (l *lab) listen(project string) {
	stream := func(network, address string) (net.Listener, bool) {
		listener, err := net.Listen(network, address)
		if err != nil {
			return nil, false
		}
		l.undo = append(l.undo, listener.Close)
		go greet(listener)
		return listener, true
	}
	stream("unix", filepath.Join(project, hiddenSocket))
	stream("unix", filepath.Join(project, shownSocket))
	if !policy.OnMac() { // where that would be a file
		l.scene.Abstract = "@" + uniqueName()
		stream("unix", l.scene.Abstract)
	}
	if listener, ok := stream("tcp4", anyLoopbackPort); ok {
		l.scene.TCP = addressOf(listener.Addr())
	}
	if conn, err := net.ListenPacket("udp4", anyLoopbackPort); err == nil {
		l.undo, l.scene.UDP = append(l.undo, conn.Close), addressOf(conn.LocalAddr())
		go answer(conn)
	}
}

// shareMemory removes the segment at once. It then lasts as long as it is attached, even if doctor is killed.
func (l *lab) shareMemory() {
	id, memory, err := newSharedMemory()
	if l.scene.SharedMemory = -1; err == nil {
		l.scene.SharedMemory = id
		l.undo = append(l.undo, func() error { return unix.SysvShmDetach(memory) })
	}
}

func (l *lab) startProcess() error {
	w, err := startWaiting(l.command(bare, roleWait))
	if err == nil {
		l.scene.Process = w.cmd.Process.Pid
		l.undo = append(l.undo, func() error { w.release(); return nil })
	}
	return err
}

// reapOrphans waits for what a killed cordon left, all of which is on its way out.
func reapOrphans() error {
	for end := time.Now().Add(patience(true)); time.Now().Before(end); {
		if pid, err := unix.Wait4(-1, nil, unix.WNOHANG|anyChild, nil); errors.Is(err, unix.ECHILD) {
			return nil
		} else if pid <= 0 {
			time.Sleep(time.Millisecond)
		}
	}
	return errors.New("a probe's process has not ended")
}

// removeAll opens each folder first, as an overlay leaves a closed one.
func removeAll(top string) error {
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error { // RemoveAll reports what matters
		if entry != nil && entry.IsDir() {
			_ = unix.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(top)
}
