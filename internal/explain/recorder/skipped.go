package recorder

import (
	"path/filepath"
	"slices"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// The command's git finds the skip-worktree bit on a tracked file that is masked or hidden. Where it then has to write
// or stage that file, it gives up before it makes any call that cordon would refuse, and its own advice misleads.

// trackGit takes the command line of a program that starts in dir.
func (r *Recorder) trackGit(argv []string, dir string) {
	if event.ProgramOf(argv) != "git" {
		return
	}
	words, dir := gitSubcommand(argv, dir)
	r.trackPush(words, dir)
	// The innermost checkout is the one that git works in.
	var checkout *policy.Checkout
	for i, c := range r.view.Checkouts {
		if hostfs.Within(dir, c.Path) && (checkout == nil || len(c.Path) > len(checkout.Path)) {
			checkout = &r.view.Checkouts[i]
		}
	}
	if checkout != nil && checkout.TracksCovered && mayNeedCovered(words, checkout) {
		r.skippedIn = checkout
	}
}

// gitSubcommand returns the words of a git command from its subcommand on, and the directory in which that runs.
func gitSubcommand(argv []string, dir string) (words []string, _ string) {
	words = argv[1:]
	for len(words) > 0 && len(words[0]) > 0 && words[0][0] == '-' {
		if len(words) > 1 && (words[0] == "-C" || words[0] == "-c") {
			if words[0] == "-C" {
				dir = filepath.Clean(hostfs.Absolute(dir, words[1]))
			}
			words = words[1:]
		}
		words = words[1:]
	}
	return words, dir
}

// mayNeedCovered reports whether a subcommand may have to write, stage or untrack a covered file.
func mayNeedCovered(words []string, checkout *policy.Checkout) bool {
	if len(words) == 0 {
		return false
	}
	switch words[0] {
	case "merge", "checkout", "switch", "rebase", "cherry-pick", "revert", "reset", "pull", "am":
		return true
	case "stash":
		return slices.Contains(words, "pop") || slices.Contains(words, "apply")
	case "add", "rm", "restore":
		return slices.ContainsFunc(checkout.Covered, func(covered string) bool {
			namesIt := func(word string) bool { return filepath.Base(word) == filepath.Base(covered) }
			return slices.ContainsFunc(words[1:], namesIt)
		})
	default:
		return false
	}
}

// reportSkipped is for a command that has failed. It adds nothing if the guard has said why it stopped git.
func (r *Recorder) reportSkipped() {
	if r.skippedIn == nil || r.view.IsWholeAgent {
		return
	}
	for _, d := range r.denials.kept {
		if d.Reason == event.ReasonIndex || d.Reason == event.ReasonMaskObject {
			return
		}
	}
	// Of a hidden path it is not known whether git tracks it.
	var masked, hidden []string
	for _, name := range r.skippedIn.Covered {
		if masking := r.view.Decide(hostfs.Join(r.skippedIn.Path, name)).Masking; masking == nil {
			hidden = append(hidden, name)
		} else if masking.IsTracked {
			masked = append(masked, name)
		}
	}
	if len(masked) == 0 {
		masked = hidden
	}
	if len(masked) > 0 {
		r.denials.add(event.Denial{
			Kind: event.KindWrite, Reason: event.ReasonSkipped, Target: r.skippedIn.Path, Program: "git",
			Rule: defaultRule, Detail: event.ListKeys(masked),
		}, false)
	}
}
