package recorder

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// Refusal returns the denial of a path for a program that is not watched, such as an agent's file tool.
// kind is KindRead or KindWrite. It records nothing.
func (r *Recorder) Refusal(program string, kind event.Kind, path string, rule policy.Rule) event.Denial {
	var d event.Denial
	if kind == event.KindRead {
		d = r.pathDenial(kind, path, rule)
		d.Grant = r.grantFor(policy.GrantRead, path)
	} else {
		d = r.writeDenial(event.Create, path, rule)
		// A protected path may not exist yet. The directory above it is writable already, so its grant is no help.
		if r.isWritable(d.Grant.Value) {
			d.Grant = policy.Grant{}
		}
	}
	d.Program = program
	d.Fix = r.fixFor(d)
	return d
}

// pathDenial returns the denial of a hidden path, without a grant.
func (r *Recorder) pathDenial(kind event.Kind, path string, rule policy.Rule) event.Denial {
	d := event.Denial{Kind: kind, Target: path, Reason: event.ReasonHidden, Rule: rule.Origin.String()}
	if rule.Access == policy.Private {
		d.Rule = defaultRule
	}
	if r.hints.isSecret(path) {
		d.Reason = event.ReasonSecret
	}
	return d
}

// withReason gives a denial a more exact reason, unless it is about a secret, which outweighs any other.
func withReason(d event.Denial, reason event.Reason) event.Denial {
	if d.Reason != event.ReasonSecret {
		d.Reason = reason
	}
	return d
}

// readDenial returns the denial of a hidden path that a process was given.
func (r *Recorder) readDenial(by event.Process, path string, rule policy.Rule) event.Denial {
	d := r.pathDenial(event.KindRead, path, rule)
	// Where the program was surely going to write, a grant to read would only lead to the next refusal.
	switch argv := by.Argv(); {
	case movesOrRemovesWorktree(argv) && r.isHiddenWorktree(path):
		d.Grant = r.grantFor(policy.GrantWrite, filepath.Dir(path))
	case isOutputOperand(argv, path):
		d.Grant = r.grantFor(policy.GrantWrite, path)
	default:
		d.Grant = r.grantFor(policy.GrantRead, path)
	}
	return d
}

func movesOrRemovesWorktree(argv []string) bool {
	return slices.Contains(argv, "worktree") && (slices.Contains(argv, "remove") || slices.Contains(argv, "move"))
}

// isOutputOperand reports whether path looks like the destination of a program such as cp.
func isOutputOperand(argv []string, path string) bool {
	if len(argv) < 3 || !writesLastOperand(argv[0]) {
		return false
	}
	return filepath.Base(argv[len(argv)-1]) == filepath.Base(path)
}

// writeDenial returns the denial of a change to a path that is not writable.
func (r *Recorder) writeDenial(change event.Change, path string, rule policy.Rule) event.Denial {
	d := r.pathDenial(event.KindWrite, path, rule)
	if rule.Access == policy.Replaced || rule.Access.ShowsHost() {
		d.Reason = event.ReasonReadOnly
		if rule.Path == r.view.Workspace || r.isWritable(filepath.Dir(rule.Path)) {
			d.Reason = event.ReasonProtected
		}
	}
	if rule.Masking != nil {
		d.Reason = event.ReasonMasked
	}
	// With a grant of its file of excludes, git would stumble over each secret file.
	if !rule.Optional {
		d.Grant = r.grantFor(policy.GrantWrite, r.pathToGrant(change, path, rule))
	}
	return d
}

// pathToGrant returns the path on the host that would have to be writable for a change to work.
func (r *Recorder) pathToGrant(change event.Change, path string, rule policy.Rule) string {
	needed := path
	// To remove a name, or to rename a file onto it, changes the directory that holds it.
	changesParent := change == event.Remove || change == event.Replace && !isDirOnHost(path)
	if changesParent && !r.isWritable(filepath.Dir(path)) {
		needed = filepath.Dir(path)
	}
	// Such a rule is for a hidden worktree or its .git file, and a worktree is of use only as a whole.
	if rule.Closed {
		needed = strings.TrimSuffix(rule.Path, "/.git")
	}
	// Only what exists can be granted.
	for !existsOnHost(needed) {
		needed = filepath.Dir(needed)
	}
	return needed
}

// grantFor returns the grant that opens a path of the host's, or an empty one if no narrow grant can.
// For a socket or a device it has the key for those, whatever key is asked for.
func (r *Recorder) grantFor(key policy.GrantKey, path string) policy.Grant {
	info, err := os.Stat(path)
	if err != nil || r.view.HiddenByFlag(path) || r.view.IsReserved(path) || r.hints.TooBroad(path) {
		return policy.Grant{}
	}
	isInDev := hostfs.Within(path, "/dev") && !hostfs.Within(path, "/dev/shm")
	switch {
	case info.Mode()&os.ModeSocket != 0:
		key = policy.GrantSocket
	case info.Mode()&os.ModeDevice != 0 || isInDev:
		key = policy.GrantDevice
	}
	return policy.Grant{Key: key, Value: path}
}

func (r *Recorder) isWritable(path string) bool { return r.view.Decide(path).Access == policy.Writable }

func (r *Recorder) isPrivate(path string) bool {
	_, isPrivate := r.view.PrivateDir(path)
	return isPrivate
}

func (r *Recorder) isHiddenWorktree(path string) bool {
	return slices.ContainsFunc(r.view.HiddenWorktrees, func(tree policy.Worktree) bool { return tree.Path == path })
}
