package stored

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"strings"
	"text/template"
	"time"

	"golang.org/x/sys/unix"

	"cordon/test/rootfs"
	"cordon/test/world"
)

// This file computes the archives' placeholders. It follows docs/stored-files.md, and must not call cordon's own code:
// a change to a recipe there would then go unnoticed here.

// values are the placeholders that are written {{.Name}}.
type values struct {
	Boot string
	// These three identify a living process, which is the test itself.
	PID          int
	Started      string
	PIDNamespace string
	// These two identify a TCP socket that listens on loopback.
	Port        int
	SocketInode uint64
}

func currentValues(w *world.World) values {
	w.T.Helper()
	namespace, err := os.Readlink("/proc/self/ns/pid")
	w.Check(err)
	// The start time is field 22 of the stat file. Field 2 is the process's name, in parentheses.
	stat := w.Read("/proc/self/stat")
	fromThird := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	return values{
		Boot:         strings.TrimSpace(w.Read("/proc/sys/kernel/random/boot_id")),
		PID:          os.Getpid(),
		Started:      fromThird[22-3],
		PIDNamespace: namespace,
	}
}

// fill replaces the placeholders in text. The paths that they take start at the home.
func (f *fixture) fill(text string) string {
	f.w.T.Helper()
	nanoseconds := func(t unix.StatxTimestamp) int64 { return time.Unix(t.Sec, int64(t.Nsec)).UnixNano() }
	parsed, err := template.New("").Funcs(template.FuncMap{
		"now":        func() int64 { return time.Now().UnixNano() },
		"inode":      func(path string) uint64 { return f.stat(path).Ino },
		"mtime":      func(path string) int64 { return nanoseconds(f.stat(path).Mtime) },
		"ctime":      func(path string) int64 { return nanoseconds(f.stat(path).Ctime) },
		"device":     f.device,
		"birth":      f.birth,
		"session":    f.sessionID,
		"repository": f.repositoryID,
		"known":      func(path string) string { return sha256Hex(rootfs.Home + "/" + path)[:32] },
		"socketFile": f.socketFileEntry,
	}).Parse(text)
	f.w.Check(err)
	var filled strings.Builder
	f.w.Check(parsed.Execute(&filled, f.values))
	return filled.String()
}

func (f *fixture) stat(path string) unix.Statx_t {
	var stat unix.Statx_t
	f.w.Check(unix.Statx(unix.AT_FDCWD, f.inHome(path), 0, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat))
	return stat
}

func (f *fixture) device(path string) uint64 {
	stat := f.stat(path)
	return unix.Mkdev(stat.Dev_major, stat.Dev_minor)
}

func (f *fixture) birth(path string) string {
	stat := f.stat(path)
	if stat.Mask&unix.STATX_BTIME == 0 {
		f.w.T.Skip("this test needs a file system that knows when a directory was made")
	}
	return fmt.Sprintf("%d.%09d", stat.Btime.Sec, stat.Btime.Nsec)
}

// keepsBirths reports whether the project is on one of the file systems on whose birth times cordon relies.
func (f *fixture) keepsBirths() bool {
	var system unix.Statfs_t
	f.w.Check(unix.Statfs(f.inHome("project"), &system))
	switch system.Type {
	case unix.EXT4_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC:
		return true
	}
	return false
}

// sessionID hashes the project's path, the session's name and the project's birth time, with NULs between.
func (f *fixture) sessionID(name string) string {
	birth := ""
	if f.keepsBirths() {
		birth = f.birth("project")
	}
	return sha256Hex(rootfs.Project + "\x00" + name + "\x00" + birth)[:16]
}

// repositoryID hashes the project's path and its birth time in nanoseconds, or 0.
func (f *fixture) repositoryID() string {
	birth := "0"
	if f.keepsBirths() {
		birth = strings.Replace(f.birth("project"), ".", "", 1)
	}
	return sha256Hex(rootfs.Project + "\x00" + birth)[:32]
}

// socketFileEntry is the name under which a session lists the file of a Unix socket.
func (f *fixture) socketFileEntry(path string) string {
	stat := f.stat(path)
	return fmt.Sprintf("%d.%d.%d.%d", stat.Dev_major, stat.Dev_minor, stat.Ino, stat.Btime.Nsec)
}

func sha256Hex(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
