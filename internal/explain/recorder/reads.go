package recorder

import (
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// Read takes an attempt to open a path, or unless opens is set, to look at it.
func (l *Recorder) Read(by event.Process, at event.Place, opens bool) {
	rule := l.spec.Decide(at.Path)
	if rule.Access != policy.Hidden && rule.Access != policy.Private {
		return
	}
	if !l.spec.HasMounts {
		l.readOnHost(by, at, rule, opens)
		return
	}
	private := l.isPrivate(at.Path)
	if at.Exists {
		// Of what exists, only a mask keeps anything back.
		masked := rule.Path == at.Path && !private && rule.Path != "/" && rule.Path != "/dev"
		if !masked && !l.isHiddenWorktree(at.Path) || !opens {
			return
		}
	}
	if unix.Access(at.Path, unix.R_OK) != nil {
		return
	}
	d := l.refusedPath(event.KindRead, at.Path, rule)
	d.Grant = l.grantToRead(by, at.Path)
	if private {
		l.denyUnlessMade(by, d, at.Path)
	} else {
		l.deny(by, d)
	}
}

// Refusal explains why a path is closed to a program that is not watched, such as an agent's file tool.
func (l *Recorder) Refusal(program string, kind event.Kind, path string, rule policy.Rule) event.Denial {
	d := l.refusedChange(event.Create, path, rule)
	if kind == event.KindRead {
		d = l.refusedPath(kind, path, rule)
		d.Grant = l.grantFor(policy.GrantRead, path)
	} else if l.spec.Decide(d.Grant.Value).Access == policy.Writable {
		d.Grant = policy.Grant{} // it is protected though it does not exist
	}
	if d.Program = program; d.Reason != event.ReasonSecret {
		d.Fix = config.FlagFor(d.Grant, l.spec)
	}
	return d
}

func (l *Recorder) refusedPath(kind event.Kind, path string, rule policy.Rule) event.Denial {
	d := event.Denial{Kind: kind, Target: path, Reason: event.ReasonHidden, Rule: rule.Origin.String()}
	if rule.Access == policy.Private {
		d.Rule = "default"
	}
	if l.hints().IsSecret(path) {
		d.Reason = event.ReasonSecret
	}
	return d
}

func (l *Recorder) isHiddenWorktree(path string) bool {
	return slices.ContainsFunc(l.spec.HiddenWorktrees, func(tree policy.Worktree) bool { return tree.Path == path })
}

// grantToRead is for a hidden path that a program was given. Where it was surely going to write, reading would not do.
func (l *Recorder) grantToRead(by event.Process, path string) policy.Grant {
	argv := by.Argv()
	changesWorktree := slices.Contains(argv, "worktree") && (slices.Contains(argv, "remove") || slices.Contains(argv, "move"))
	if changesWorktree && l.isHiddenWorktree(path) {
		return l.grantFor(policy.GrantWrite, filepath.Dir(path))
	}
	if len(argv) > 2 && l.hints().WritesLastOperand(argv[0]) && filepath.Base(argv[len(argv)-1]) == filepath.Base(path) {
		return l.grantFor(policy.GrantWrite, path)
	}
	return l.grantFor(policy.GrantRead, path)
}

// grantFor returns the grant that opens the host's path, if a narrow one can.
func (l *Recorder) grantFor(key policy.GrantKey, path string) policy.Grant {
	info, err := os.Stat(path)
	if err != nil || l.spec.HiddenByFlag(path) || l.spec.IsReserved(path) || l.hints().TooBroad(path) {
		return policy.Grant{}
	}
	switch {
	case info.Mode()&os.ModeSocket != 0:
		key = policy.GrantSocket
	case info.Mode()&os.ModeDevice != 0, hostfs.Within(path, "/dev") && !hostfs.Within(path, "/dev/shm"):
		key = policy.GrantDevice
	}
	return policy.Grant{Key: key, Value: path}
}
