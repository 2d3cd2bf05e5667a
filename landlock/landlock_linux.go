// Package landlock is the Landlock wall. It refuses every file access and
// every scope that the kernel can govern, except what its rules allow.
//
// It allows no port by its number: Landlock cannot tell the command's own loopback
// from the host's, so that job belongs to the network namespace or the supervisor.
package landlock

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	golandlock "github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"cordon/internal/enforce/spawn"
)

// Access is a set of rights. Those that the kernel lacks are left out.
type Access uint64

// The rights that a rule can give.
const (
	List    Access = ll.AccessFSReadDir
	Read    Access = ll.AccessFSReadDir | ll.AccessFSReadFile | ll.AccessFSExecute
	Write   Access = ll.AccessFSWriteFile | ll.AccessFSTruncate
	Control Access = ll.AccessFSIoctlDev
	// Connect reaches a socket that a process outside the sandbox listens on.
	Connect Access = ll.AccessFSResolveUnix
	// Arrange makes, removes, renames and links anything but device nodes.
	Arrange Access = ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSym | ll.AccessFSMakeSock |
		ll.AccessFSMakeFifo | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSRefer

	foldersOnly = List | Arrange
)

// A Rule gives access to a file, or to a folder and everything beneath it.
type Rule struct {
	// Path is absolute and free of symlinks. If it is empty, the rule is for
	// the file that Descriptor holds open.
	Path       string
	Descriptor int
	IsDir      bool
	Access     Access
	// Optional is set if the path may be gone by the time that the steps run.
	Optional bool
}

// configs lists what each version of the ABI can govern, from version 1.
var configs = [...]*golandlock.Config{
	&golandlock.V1, &golandlock.V2, &golandlock.V3, &golandlock.V4, &golandlock.V5, &golandlock.V6,
	&golandlock.V7, &golandlock.V8, &golandlock.V9, &golandlock.V10, &golandlock.V11,
}

// ceiling is set by the linker, for the tests of what older kernels give.
var ceiling string

// ABI returns the newest version that both the kernel and this package know.
func ABI() (int, error) {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0, fmt.Errorf("this kernel offers no Landlock: %w", err)
	}
	if lowered, err := strconv.Atoi(ceiling); err == nil {
		version = min(version, lowered)
	}
	return min(version, len(configs)), nil
}

// Steps restricts the process to rules, given the result of [ABI]. Paths are
// opened when the steps run, so they can name mounts that do not exist yet.
// The process must have no_new_privs set. closeTCP refuses every connect, if the kernel can.
func Steps(abi int, rules []Rule, closeTCP bool) []spawn.Step {
	config := configs[abi-1]
	ruleset, path := spawn.NewSlot("ruleset"), spawn.NewSlot("path")
	const attrSize = 24
	var ports uintptr
	if closeTCP {
		ports = uintptr(config.HandledAccessNet) & ll.AccessNetConnectTCP
	}
	attr := spawn.Words(spawn.Flags(uintptr(config.HandledAccessFS)), spawn.Flags(ports), spawn.Flags(uintptr(config.Scoped)))
	steps := spawn.For("make a Landlock ruleset",
		spawn.Call("landlock_create_ruleset", unix.SYS_LANDLOCK_CREATE_RULESET, attr, spawn.Int(attrSize)).Into(ruleset))

	// An outer cordon may have to refuse the call.
	_, err := unix.Openat2(unix.AT_FDCWD, "", new(unix.OpenHow))
	lacksOpenat2 := errors.Is(err, unix.ENOSYS)

	for _, rule := range rules {
		access := rule.Access & Access(config.HandledAccessFS)
		if !rule.IsDir {
			access &^= foldersOnly
		}
		if access == 0 {
			continue
		}
		add := spawn.Call("landlock_add_rule", unix.SYS_LANDLOCK_ADD_RULE, spawn.From(ruleset),
			spawn.Int(unix.LANDLOCK_RULE_PATH_BENEATH), spawn.Words(spawn.Flags(uintptr(access)), spawn.From(path)))
		purpose, open := "add a Landlock rule for "+rule.Path, spawn.Locate(rule.Path, path)
		if rule.Path == "" {
			purpose = fmt.Sprintf("add a Landlock rule for descriptor %d", rule.Descriptor)
			open = spawn.Call("dup", unix.SYS_DUP, spawn.Int(rule.Descriptor)).Into(path)
			add = add.Tolerate(unix.EBADFD) // a pipe or the like, which Landlock does not govern
		}
		var before, after []spawn.Step
		if lacksOpenat2 && rule.Path != "" {
			before, open, after = locateStepwise(rule.Path, path)
		}
		done := spawn.Close(path)
		if rule.Optional {
			open, add, done = open.Tolerate(unix.ENOENT), add.Tolerate(unix.EBADF), done.Tolerate(unix.EBADF)
		}
		steps = append(steps, spawn.For(purpose, slices.Concat(before, []spawn.Step{open, add, done}, after)...)...)
	}

	return append(steps, spawn.For("enforce the Landlock ruleset",
		spawn.Call("landlock_restrict_self", unix.SYS_LANDLOCK_RESTRICT_SELF, spawn.From(ruleset)),
		spawn.Close(ruleset))...)
}

// locateStepwise is [spawn.Locate] a name at a time.
func locateStepwise(path string, fd *spawn.Slot) (way []spawn.Step, last spawn.Step, after []spawn.Step) {
	const flags = unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC
	open := func(dir spawn.Arg, name string, flags uintptr) spawn.Step {
		return spawn.Call("openat", unix.SYS_OPENAT, dir, spawn.String(name), spawn.Flags(flags))
	}
	dir := spawn.NewSlot("folder")
	way = []spawn.Step{open(spawn.Int(unix.AT_FDCWD), "/", flags).Into(dir)}
	for name := range strings.FieldsFuncSeq(filepath.Dir(path), func(r rune) bool { return r == '/' }) {
		next := spawn.NewSlot("folder")
		way, dir = append(way, open(spawn.From(dir), name, flags|unix.O_DIRECTORY).Into(next), spawn.Close(dir)), next
	}
	return way, open(spawn.From(dir), filepath.Base(path), flags).Into(fd), []spawn.Step{spawn.Close(dir)}
}
