package full

import (
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/confine"
	"cordon/internal/enforce/mountns"
	"cordon/internal/enforce/spawn"
	"cordon/landlock"
)

// makePlan is the whole set-up of the full tier, in order. In a real run, init takes each step as soon as it is added,
// so the kernel works while the rest is worked out.
func (s *sandbox) makePlan() error {
	view := s.Plan().View

	// 1. init is forked into new namespaces, or into those of another run of the session. It mounts a /proc of its own,
	// and makes sure that no execve will grant a privilege.
	if err := s.forkInit(); err != nil {
		return s.explainFailure(err)
	}
	wantsListener := view.Watch != policy.WatchOff
	filter, err := s.NewFilter(nil, wantsListener)
	if err != nil {
		return err
	}
	closeProc, err := freezeProc()
	if err != nil {
		return err
	}
	// Whether the machine offers this tier must be known before anything is made in the session.
	if _, err := s.Try(nil); err != nil {
		return s.explainFailure(err)
	}
	s.noteIfApart()

	// 2. Now that init has its copy of the memory, the credentials may be loaded.
	if err := s.options.TrustBroker(view); err != nil {
		return err
	}

	// 3. Overlays take the writes to the caches and, under review, to the workspace.
	overlays, err := s.mountCaches()
	if err != nil {
		return err
	}
	if view.Review {
		if err := s.mountReview(); err != nil {
			return err
		}
	}

	// 4. The kernel's settings in /proc become read-only, and no execve can give root a capability back.
	if err := s.Add(slices.Concat(closeProc, confine.EmptyBoundingSet())); err != nil {
		return err
	}

	// 5. The first wall around the files: init builds the view from an empty root, so that only what a rule grants is
	// there. It then has no more use for the capabilities that the user namespace has given it.
	mounts, err := mountns.Steps(view, mountns.Sources{Store: s.store, Overlays: overlays, Terminal: s.TerminalPath()})
	if err != nil {
		return err
	}
	if err := s.Add(mounts); err != nil {
		return err
	}
	if err := s.Add(slices.Concat(mountns.SendView(s.Handover), confine.DropCapabilities())); err != nil {
		return err
	}

	// 6. init forks the command, which applies the second wall around the files, Landlock, and then seccomp.
	return s.ConfineCommand(confine.CommandWalls{
		Files:               landlockRules(view),
		Last:                enterHeldVersion(view),
		Filter:              filter,
		WantsListener:       wantsListener,
		HasOwnUserNamespace: view.Session.Ephemeral,
	})
}

// enterHeldVersion enters the working directory again if the supervisor may have mounted a held version on it.
func enterHeldVersion(view *policy.View) []spawn.Step {
	if !view.Decide(view.Dir).Holds {
		return nil
	}
	return spawn.For("enter the working directory "+view.Dir, spawn.Chdir(view.Dir).Tolerate(unix.ENOENT))
}

// landlockRules grants what the view shows. If a mount were ever wrong, these would still keep the command from all
// that lies outside the granted directories. Inside a granted directory, only the mounts hide and protect.
func landlockRules(view *policy.View) []landlock.Rule {
	// The view holds no directory that may not be listed.
	rules := []landlock.Rule{{Path: "/", IsDir: true, Access: landlock.List}}
	for _, rule := range view.Rules {
		access := confine.LandlockAccess(rule.Access)
		// The session's other runs may listen on sockets in a private directory. But the right to connect would extend
		// to any directory of the host's that is mounted beneath it.
		if rule.Access == policy.Private && !showsHostDirIn(view, rule.Path) {
			access |= landlock.Connect
		}
		if !confine.IsGranted(rules, rule.Path, access) {
			rules = append(rules, landlock.Rule{Path: rule.Path, IsDir: rule.IsDir, Access: access})
		}
	}
	return rules
}

func showsHostDirIn(view *policy.View, dir string) bool {
	return slices.ContainsFunc(view.Rules, func(rule policy.Rule) bool {
		return rule.IsDir && rule.Access.ShowsHost() && hostfs.Within(rule.Path, dir)
	})
}
