package run

import (
	"fmt"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"cordon/internal/base/guarantee"
	"cordon/internal/base/hint"
	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
	"cordon/internal/enforce/mountns"
	"cordon/internal/enforce/spawn"
	"cordon/internal/resolve/session"
	"cordon/internal/supervise/watch"
	"cordon/landlock"
	"cordon/netns"
	"cordon/seccomp"
)

// A caller is what a plan needs to know of the process that starts it.
type caller struct {
	uid, gid, pid  int
	landlockABI    int
	lastCapability int
	streams        [3]stream
	terminal       *terminal
	// handover is the socket over which pid 1 passes namespaces, and the command
	// its seccomp listener. The command is then told to start.
	handover int
}

func observeCaller() (*caller, error) {
	c := &caller{uid: os.Geteuid(), gid: os.Getegid(), pid: os.Getpid(), lastCapability: lastCapability()}
	var err error
	if c.landlockABI, err = landlock.ABI(); err != nil {
		return nil, hint.Wrap(err, "cordon needs Linux 5.13 or later with landlock among its security modules (the lsm= boot option)")
	}
	for fd := range c.streams {
		if c.streams[fd], err = observeStream(fd); err != nil {
			return nil, err
		}
	}
	c.terminal = openTerminal()
	return c, nil
}

// The four parts follow, in order. The first two need no policy, so the kernel
// works on them while it is being resolved.

// enter is for pid 1, in new user and pid namespaces. It sends the descriptors of
// the network namespace, of the session's mount namespace and of the resolver's socket to handover.
func (c *caller) enter() []spawn.Step {
	return slices.Concat(
		c.mapUser(), netns.Steps(c.handover), mountns.NewShared(c.handover), c.sendResolver(), mountns.Stage(),
		spawn.For("make the IPC and UTS namespaces", spawn.Unshare(unix.CLONE_NEWIPC|unix.CLONE_NEWUTS)),
	)
}

// join takes enter's place when another run of the session is going on. It is for a helper.
func (c *caller) join(shared *session.Namespaces) []spawn.Step {
	network := netns.Join(shared.Net)
	if shared.Net < 0 {
		network = netns.Steps(c.handover)
	}
	return slices.Concat(
		enterUser(shared.User), network, c.sendResolver(), mountns.UseShared(shared.Mount), mountns.Stage(),
		spawn.For("make the IPC, UTS and pid namespaces", spawn.Unshare(unix.CLONE_NEWIPC|unix.CLONE_NEWUTS|unix.CLONE_NEWPID)),
	)
}

func (c *caller) sendResolver() []spawn.Step {
	return netns.SendSocket(unix.AF_INET, unix.SOCK_DGRAM, c.handover)
}

func enterUser(namespace int) []spawn.Step {
	return spawn.For("enter the session's user namespace", spawn.Enter(spawn.Int(namespace), unix.CLONE_NEWUSER))
}

func (c *caller) settleInit() (steps []spawn.Step, err error) {
	var frozen []string
	if c.uid == 0 {
		frozen, err = mountns.KernelEntries()
	}
	return slices.Concat(concealInit(), forswearPrivileges(c.lastCapability), mountns.Proc(), c.choosePid(), mountns.FreezeProc(frozen)), err
}

func (c *caller) furnish(spec *policy.View, from mountns.Sources, send func([]spawn.Step) error) error {
	from.Terminal = c.terminalPath()
	if err := mountns.View(spec, from, send); err != nil {
		return err
	}
	return send(slices.Concat(mountns.SendView(c.handover), dropCapabilities()))
}

const awaitStart = "wait until the run is in the log"

// confine comes after pid 1 has forked, which leaves it outside the command's Landlock domain.
func (c *caller) confine(spec *policy.View, limits *limiter) (steps []spawn.Step, filter *seccomp.Filter, err error) {
	options := seccomp.Options{
		RefuseGroupKill: c.landlockABI < guarantee.ABIScopes && !c.ownsGroup(),
		RefuseDebugging: spec.NoPtrace,
		FixAffinity:     limits.pinsCPUs(),
		KillOnRawSocket: spec.Tripwires,
		ReportRefusals:  spec.Watch >= policy.WatchFull,
	}
	var rules []landlock.Rule
	isReduced := !spec.HasMounts
	hasListener := spec.Watch != policy.WatchOff || isReduced
	if hasListener {
		options.Traps = watch.Traps(spec.Watch)
	}
	if isReduced {
		steps, options.Host = enterFolder(spec), c.host()
		rules, err = hostRules(spec)
	} else {
		rules = landlockRules(spec)
	}
	if err == nil {
		filter, err = seccomp.New(options)
	}
	if err != nil {
		return nil, nil, err
	}
	var listener *spawn.Slot
	var handOver []spawn.Step
	if hasListener {
		listener = spawn.NewSlot("listener")
		handOver = []spawn.Step{spawn.SendDescriptor(c.handover, listener).Tolerate(unix.EBADF)}
	}
	// The supervisor waits to learn whether there is one.
	handOver = append(handOver, spawn.Call("shutdown", unix.SYS_SHUTDOWN, spawn.Int(c.handover), spawn.Int(unix.SHUT_WR)))
	install, err := filter.Steps(listener)
	return slices.Concat(
		steps,
		c.joinGroup(),
		c.redirect(),
		limits.steps(),
		landlock.Steps(c.landlockABI, slices.Concat(rules, c.streamRules()), isReduced),
		spawn.For("close inherited descriptors", spawn.Call("close_range", unix.SYS_CLOSE_RANGE,
			spawn.Int(3), spawn.Flags(1<<32-1), spawn.Flags(unix.CLOSE_RANGE_CLOEXEC))),
		install,
		spawn.For("hand the listener over", handOver...),
		limits.lastSteps(),
		spawn.For(awaitStart, spawn.Await(c.handover)),
	), filter, err
}

// mapUser has the caller's ids stand for themselves in the new user namespace.
func (c *caller) mapUser() []spawn.Step {
	return spawn.For("set up the user namespace", slices.Concat(
		spawn.WriteFile("/proc/self/setgroups", 0, 0, "deny"),
		spawn.WriteFile("/proc/self/uid_map", 0, 0, fmt.Sprintf("%d %[1]d 1", c.uid)),
		spawn.WriteFile("/proc/self/gid_map", 0, 0, fmt.Sprintf("%d %[1]d 1", c.gid)),
	)...)
}

// choosePid gives the command cordon's own pid, as if cordon had executed it.
// Otherwise each would be pid 2, and files named after $$ would collide.
func (c *caller) choosePid() []spawn.Step {
	steps := spawn.WriteFile(mountns.ProcPath+"/sys/kernel/ns_last_pid", 0, 0, strconv.Itoa(max(c.pid-1, 1)))
	// A kernel built without checkpointing lacks the setting.
	return spawn.For("choose the command's pid",
		steps[0].Tolerate(unix.ENOENT), steps[1].Tolerate(unix.EBADF), steps[2].Tolerate(unix.EBADF))
}

const initName = "sandbox-init"

// IsInside reports whether this process is confined by a cordon.
func IsInside() bool {
	for pid := os.Getppid(); pid > 0; pid = proc.Parent(pid) {
		if proc.Name(pid) == initName {
			return true
		}
	}
	return false
}

// concealInit closes pid 1, whose memory is a copy of the supervisor's.
func concealInit() []spawn.Step {
	return spawn.For("conceal pid 1",
		spawn.Prctl(unix.PR_SET_DUMPABLE, spawn.Int(0)),
		// Under cordon's name, pkill would signal it too, which reads as a signal for the whole group.
		spawn.Prctl(unix.PR_SET_NAME, spawn.String(initName)))
}
