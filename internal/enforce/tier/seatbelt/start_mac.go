//go:build darwin || macsim

package seatbelt

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"cordon/darwin"
	"cordon/internal/base/event"
	"cordon/internal/base/guarantee"
	"cordon/internal/base/hint"
	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
	"cordon/internal/enforce/macinit"
	"cordon/internal/enforce/relocate"
	"cordon/internal/enforce/rlimit"
	"cordon/internal/enforce/spawn"
	"cordon/internal/enforce/tier"
)

// A sandbox is one run on macOS. It is a [tier.Sandbox], and the [machine] of its own plan.
// It makes no system call that only macOS has, so that tests can run it on Linux.
type sandbox struct {
	spec    *policy.Spec
	options tier.Options
	plan    *tier.Plan
	logTag  string
	// log follows the denials in the system's log. It is nil if that is not wanted, or cannot be read.
	log *darwin.Log
	// tty is cordon's controlling terminal, or -1.
	tty int
	// sharedLinks are the symlinks that have been made outside the session.
	sharedLinks []string
	proxy       *net.TCPListener
	// freePorts are those at which the command can reach servers of its own.
	freePorts []uint16

	tree       *macinit.Tree
	unregister func()
	command    macinit.Command
	// usage is the command's, once it has ended.
	usage              unix.Rusage
	hasEnded, isKilled atomic.Bool
}

// Start returns once init runs under the profile.
func (Tier) Start(spec *policy.Spec, options tier.Options) (tier.Sandbox, error) {
	if err := refuseWhatMacOSLacks(spec, options.Session); err != nil {
		return nil, err
	}
	s := &sandbox{spec: spec, options: options, logTag: "cordon-" + strings.ToLower(rand.Text()), tty: tier.OpenTerminal()}
	if spec.Watch != policy.WatchOff {
		s.log, _ = darwin.FollowLog(s.logTag) // The log only serves the notes, so the run can do without it.
	}
	plan, profile, err := makePlan(spec, options, s)
	if err == nil {
		s.plan = plan
		err = s.startInit(profile)
	}
	if err != nil {
		_, closeErr := s.Close()
		return nil, errors.Join(err, closeErr)
	}
	if note := relocate.NoteOnCredential(spec); note != "" {
		options.Session.Note("%s", note)
	}
	return s, nil
}

// refuseWhatMacOSLacks fails for a setting of the user's that macOS cannot keep. For a built-in one it adds a note.
func refuseWhatMacOSLacks(spec *policy.Spec, session *tier.Session) error {
	cpus := spec.Limits[policy.CPUs]
	switch {
	case spec.Review:
		return hint.Wrap(tier.ErrNoReview, "macOS has no overlays")
	case spec.Watch == policy.WatchReads:
		return hint.Wrap(errors.New("macOS has no watch to learn from"),
			"run the command under cordon, and follow its notes")
	case cpus.Amount != 0 && !cpus.Origin.IsBuiltin():
		return hint.Wrap(fmt.Errorf("macOS cannot limit a command's CPUs (%v)", cpus.Origin),
			"lift it with --cpus none; --cpu-time bounds its work")
	case cpus.Amount != 0:
		session.Note("the command could use every CPU, as macOS cannot limit those (%v)", cpus.Origin)
	}
	return nil
}

// startInit has sandbox-exec run cordon's own binary under the profile, as the command's init.
func (s *sandbox) startInit(profile darwin.Profile) error {
	binary, err := ownBinary()
	if err != nil {
		return err
	}
	cmd := profile.Command(binary, macinit.Flag)
	cmd.Dir, cmd.Stdin, cmd.Stdout = "/", s.options.Streams[0], s.options.Streams[1]
	// On a terminal the command stays in cordon's process group, and so gets Ctrl-C and Ctrl-Z as it would otherwise.
	ownsGroup := s.tty < 0
	s.tree, err = macinit.Open(cmd, s.options.Streams[2], ownsGroup)
	if failed, ok := errors.AsType[*macinit.LaunchError](err); ok {
		err = darwin.Failure(failed.Status, failed.Stderr)
		if errors.Is(err, darwin.ErrNested) {
			return hint.Wrap(err, "run cordon outside of it; a coding agent's own sandbox must be off")
		}
		return hint.Wrap(err, "please report this, with your release of macOS and what cordon explain --seatbelt prints")
	}
	if err != nil {
		return fmt.Errorf("cannot start the sandbox: %w", err)
	}
	s.unregister, err = s.options.Session.RegisterInit(s.tree.Init, s.freePorts)
	return err
}

func (s *sandbox) relocation() (*policy.Relocation, error) {
	relocation, err := s.options.Session.Relocation(s.spec)
	if err != nil {
		return nil, err
	}
	s.options.Session.LeadSharedFolders(relocation, os.Getenv("TMPDIR"))
	s.sharedLinks = relocation.Shared
	return relocation, nil
}

func (s *sandbox) makePrivateDirs(view *policy.View) error {
	if err := s.options.Session.MakeRelocatedDirs(view); err != nil {
		return err
	}
	return s.options.Session.Ready()
}

func (s *sandbox) openPorts(view *policy.View) (proxy uint16, servers []uint16, err error) {
	if view.NeedsProxy() {
		s.proxy, proxy, err = listenForProxy()
		// A run that is allowed no host can do without, at the price that no grant reaches it.
		if err != nil && view.Network.IsOpen() {
			return 0, nil, err
		}
	}
	s.freePorts = freeServerPorts(view)
	return proxy, slices.Concat(s.freePorts, s.options.Session.ServedPorts()), nil
}

func (s *sandbox) tag() string { return s.logTag }

func (s *sandbox) terminal() string {
	for _, stream := range s.options.Streams {
		var open, named unix.Stat_t
		if unix.Fstat(int(stream.Fd()), &open) != nil || open.Mode&unix.S_IFMT != unix.S_IFCHR {
			continue
		}
		minor := unix.Minor(uint64(open.Rdev)) //nolint:unconvert,nolintlint // The field is narrower on macOS.
		path := fmt.Sprintf("/dev/ttys%03d", minor)
		if unix.Lstat(path, &named) == nil && named.Rdev == open.Rdev {
			return path
		}
	}
	return ""
}

func (s *sandbox) Plan() *tier.Plan        { return s.plan }
func (s *sandbox) InitPID() (int, error)   { return s.tree.Init.PID, nil }
func (s *sandbox) Metering() tier.Metering { return tier.Metering{List: s.tree.List} }
func (*sandbox) Store() event.Store        { return nil }

// Launch only prepares the command. init starts it on Release.
func (s *sandbox) Launch(command spawn.Command) (tier.Network, error) {
	bounds, err := rlimit.Bounds(s.spec, func() (int64, error) {
		all, err := proc.Table()
		return int64(len(all)), err
	})
	if err != nil {
		return tier.Network{}, fmt.Errorf("cannot bound the number of processes: %w", err)
	}
	s.command = macinit.Command{Command: command, Dir: s.plan.View.Dir, Rlimits: append(bounds, rlimit.OpenFiles(s.spec)...)}
	network := tier.Network{ProxyOnly: true, Proxy: s.proxy}
	s.proxy = nil // It is the gateway's to close now.
	return network, nil
}

// AwaitWalls has nothing to wait for, as the profile has been in force since Start.
func (*sandbox) AwaitWalls() (tier.Handles, error) { return tier.Handles{}, nil }

func (s *sandbox) Release() error { return s.tree.Start(s.command) }

func (s *sandbox) Report(sink event.Sink, commandFailed bool) {
	if s.tree.IsUnsure() {
		s.options.Session.Note("a process of the command's may still be running, confined: " +
			"it has stopped or killed cordon's keeper, which finds them")
	}
	if s.log == nil {
		return
	}
	// The log lags behind, but only a command that has failed is worth a wait.
	var wait time.Duration
	if commandFailed {
		wait = 100 * time.Millisecond
	}
	for _, d := range s.log.Close(wait) {
		// Programs try much that they can do without. So of a command that has succeeded, only the writes count.
		if d.PID != s.tree.Init.PID && (commandFailed || strings.HasPrefix(d.Operation, "file-write")) {
			reportDenial(sink, s.plan.View, d)
		}
	}
}

func (s *sandbox) Conditions() guarantee.Conditions {
	conditions := Tier{}.Conditions()
	conditions.NoServers = len(s.freePorts) == 0
	return conditions
}

func (s *sandbox) Close() (tier.Usage, error) {
	var err error
	if s.unregister != nil {
		s.unregister()
	}
	if s.tree != nil {
		err = s.tree.Close()
	}
	if s.proxy != nil {
		err = errors.Join(err, s.proxy.Close())
	}
	if s.log != nil {
		s.log.Close(0)
	}
	if !s.options.Session.IsKept() {
		for _, link := range s.sharedLinks {
			err = errors.Join(err, os.Remove(link))
		}
	}
	_ = unix.Close(s.tty)
	return tier.UsageOf(s.usage), err
}
