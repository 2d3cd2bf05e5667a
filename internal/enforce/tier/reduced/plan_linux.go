package reduced

import (
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/guarantee"
	"cordon/internal/base/hint"
	"cordon/internal/enforce/confine"
	"cordon/internal/enforce/spawn"
	"cordon/internal/enforce/tier"
	"cordon/seccomp"
)

// makePlan is the whole set-up of the reduced tier, in order.
func (s *sandbox) makePlan() error {
	view := s.Plan().View
	if view.Review && s.options.Session != nil {
		return hint.Wrap(tier.ErrNoReview, "cordon doctor says how to get that")
	}

	// 1. init is a subreaper. It cannot empty the bounding set, which takes a capability,
	// but with no_new_privs no execve gives a capability back.
	err := s.Fork("the reaper", spawn.StartReaper, slices.Concat(
		spawn.BecomeSubreaper(),
		confine.ConcealInit(),
		confine.NoNewPrivileges(),
		confine.DropCapabilities(),
	))
	if err != nil {
		return err
	}

	// 2. Now that init has its copy of the memory, the credentials may be loaded.
	if err := s.options.TrustBroker(view); err != nil {
		return err
	}

	// 3. Nothing can be mounted. So the private directories move into the session, $HOME and $TMPDIR lead there,
	// and the real home and /tmp become hidden.
	relocation, err := s.relocation()
	if err != nil {
		return err
	}
	if err := adapt(view, relocation); err != nil {
		return err
	}
	if err := s.makePrivateDirs(); err != nil {
		return err
	}

	// 4. init forks the command, which applies the only wall around the files, Landlock, and then seccomp.
	// No Landlock rule covers a hidden path such as the real ~/.ssh, so opening a file there fails with EACCES.
	// The command's $HOME is its private home, so $HOME/.ssh is another path, and gives ENOENT.
	files, err := landlockRules(view)
	if err != nil {
		return err
	}
	// What this kernel's Landlock does not govern, the filter sends to the supervisor.
	filter, err := s.NewFilter(&seccomp.Host{
		ClosesTruncation:  s.LandlockABI >= guarantee.ABITruncation,
		ClosesDevices:     s.LandlockABI >= guarantee.ABIDevices,
		ClosesSignals:     s.LandlockABI >= guarantee.ABIScopes,
		ClosesUnixSockets: s.LandlockABI >= guarantee.ABIUnixSockets,
	}, true)
	if err != nil {
		return err
	}
	dieWithInit := spawn.Prctl(unix.PR_SET_PDEATHSIG, spawn.Int(int(unix.SIGKILL)))
	return s.ConfineCommand(confine.CommandWalls{
		First: slices.Concat(
			spawn.For("enter the working directory "+view.Dir, spawn.Chdir(view.Dir)),
			spawn.For("tie the command to the reaper", dieWithInit)),
		Files:         files,
		CloseTCP:      true,
		Filter:        filter,
		WantsListener: true,
	})
}
