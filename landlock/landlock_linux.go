// Package landlock is the Landlock wall. It refuses every file access that the kernel can govern, except what its
// rules allow. Where the kernel can, it also keeps signals and abstract Unix sockets inside the sandbox.
//
// It allows no port by its number. Landlock cannot tell the command's own loopback from the host's, so that job belongs
// to the network namespace or to the supervisor.
//
// The go-landlock library supplies the constants and the table of what each ABI version governs. Its own Restrict
// cannot be used, because the rules are applied in a forked child that has no Go runtime.
package landlock

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	golandlock "github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"cordon/internal/enforce/spawn"
)

// Access is a set of rights. Steps leaves out those that the running kernel does not know.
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

	directoriesOnly = List | Arrange
)

// A Rule gives access to a file, or to a directory and everything beneath it.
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

// ceiling lowers the ABI version. Only tests set it, through the linker, to see what an older kernel would give.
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

// Steps restricts the process to rules, given the result of [ABI]. If closeTCP is set and the kernel can do it, every
// TCP connect is refused too. The paths are opened when the steps run, so they can lie in mounts that do not exist yet.
// The process must have no_new_privs set.
func Steps(abi int, rules []Rule, closeTCP bool) []spawn.Step {
	config := configs[abi-1]
	var handledNet uintptr
	if closeTCP {
		handledNet = uintptr(config.HandledAccessNet) & ll.AccessNetConnectTCP
	}
	// This is struct landlock_ruleset_attr. Whatever it lists is refused, unless a rule allows it.
	const attrSize = 24
	attr := spawn.Words(
		spawn.Flags(uintptr(config.HandledAccessFS)), spawn.Flags(handledNet), spawn.Flags(uintptr(config.Scoped)))
	create := spawn.Call("landlock_create_ruleset", unix.SYS_LANDLOCK_CREATE_RULESET, attr, spawn.Int(attrSize))
	const stepsPerRule = 3
	steps := make([]spawn.Step, 0, stepsPerRule*(len(rules)+1))
	steps = append(steps, spawn.For("make a Landlock ruleset", create.Into(rulesetFD))...)

	// When cordon runs inside another cordon, the outer seccomp filter may refuse openat2.
	_, err := unix.Openat2(unix.AT_FDCWD, "", new(unix.OpenHow))
	hasOpenat2 := !errors.Is(err, unix.ENOSYS)

	for _, rule := range rules {
		// The kernel rejects a right that it does not know, and one for directories on any other file.
		rule.Access &= Access(config.HandledAccessFS)
		if !rule.IsDir {
			rule.Access &^= directoriesOnly
		}
		switch {
		case rule.Access == 0:
		case rule.Path == "":
			steps = append(steps, allowDescriptor(rule)...)
		default:
			steps = appendAllowPath(steps, rule, hasOpenat2)
		}
	}

	return append(steps, spawn.For("enforce the Landlock ruleset",
		spawn.Call("landlock_restrict_self", unix.SYS_LANDLOCK_RESTRICT_SELF, spawn.From(rulesetFD)),
		spawn.Close(rulesetFD))...)
}

// These slots hold file descriptors of the ruleset, and of the file that the current rule is for.
var rulesetFD, pathFD = spawn.NewSlot("ruleset"), spawn.NewSlot("path")

func addRule(access Access) spawn.Step {
	return spawn.Call("landlock_add_rule", unix.SYS_LANDLOCK_ADD_RULE, spawn.From(rulesetFD),
		spawn.Int(unix.LANDLOCK_RULE_PATH_BENEATH), spawn.Words(spawn.Flags(uintptr(access)), spawn.From(pathFD)))
}

func allowDescriptor(rule Rule) []spawn.Step {
	return spawn.For(fmt.Sprintf("add a Landlock rule for descriptor %d", rule.Descriptor),
		spawn.Call("dup", unix.SYS_DUP, spawn.Int(rule.Descriptor)).Into(pathFD),
		addRule(rule.Access).Tolerate(unix.EBADFD), // That error is for a pipe or a socket, which needs no rule.
		spawn.Close(pathFD))
}

func appendAllowPath(steps []spawn.Step, rule Rule, hasOpenat2 bool) []spawn.Step {
	var before, after []spawn.Step
	open, add, done := spawn.Locate(rule.Path, pathFD), addRule(rule.Access), spawn.Close(pathFD)
	if !hasOpenat2 {
		before, open, after = locateStepwise(rule.Path, pathFD)
	}
	if rule.Optional {
		open, add, done = open.Tolerate(unix.ENOENT), add.Tolerate(unix.EBADF), done.Tolerate(unix.EBADF)
	}
	purpose := "add a Landlock rule for " + rule.Path
	steps = append(steps, spawn.For(purpose, before...)...)
	steps = append(steps, spawn.For(purpose, open, add, done)...)
	return append(steps, spawn.For(purpose, after...)...)
}

// locateStepwise does what [spawn.Locate] does, without openat2: it opens one name at a time, with O_NOFOLLOW.
// before opens the parent directory, open the path itself, and after closes the parent.
func locateStepwise(path string, fd *spawn.Slot) (before []spawn.Step, open spawn.Step, after []spawn.Step) {
	const flags = unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC
	openat := func(dir spawn.Arg, name string, flags uintptr) spawn.Step {
		return spawn.Call("openat", unix.SYS_OPENAT, dir, spawn.String(name), spawn.Flags(flags))
	}
	dir := spawn.NewSlot("folder")
	before = []spawn.Step{openat(spawn.Int(unix.AT_FDCWD), "/", flags).Into(dir)}
	for name := range strings.FieldsFuncSeq(filepath.Dir(path), func(r rune) bool { return r == '/' }) {
		next := spawn.NewSlot("folder")
		before = append(before, openat(spawn.From(dir), name, flags|unix.O_DIRECTORY).Into(next), spawn.Close(dir))
		dir = next
	}
	return before, openat(spawn.From(dir), filepath.Base(path), flags).Into(fd), []spawn.Step{spawn.Close(dir)}
}
