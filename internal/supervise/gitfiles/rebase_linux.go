package gitfiles

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
)

// Nothing of a rebase is in the store of held changes. The host's list has every step, with a command's exec lines
// disabled, so the rebase can go on from either side, and leaves nothing when it ends.

const rebaseRule = "an unfinished rebase"

// RefusalOfRebase refuses a change by which a rebase might get a program to run.
func RefusalOfRebase() *RefusedError {
	return &RefusedError{Reason: event.ReasonRebase, Rule: rebaseRule}
}

func (k *Keeper) commitRebase(path, written string) error {
	file, err := readHost(path)
	if err != nil {
		return err
	}
	text, disabled := k.disableSteps(path, file.text, written)
	if len(disabled) > 0 && (k.Holder == nil || !gitrepo.IsRebaseList(path)) {
		return RefusalOfRebase()
	}
	if len(text) > gitrepo.MaxConfigSize {
		return RefusalOfRebase()
	}
	k.noteSteps(path, file.text, disabled)
	return writeHost(path, file, text)
}

func (k *Keeper) disableSteps(path, onHost, written string) (text string, disabled []string) {
	settings := func() []gitrepo.Entry { return k.Judge.Settings(filepath.Dir(filepath.Dir(path))) }
	return gitrepo.DisableSteps(path, onHost, written, settings)
}

// checkOnHost disables the steps that a command has written into the host's own file, and then returns the refusal.
func (k *Keeper) checkOnHost(path string, d *draft) error {
	written, err := d.read()
	text, disabled := k.disableSteps(path, d.base, written)
	if err == nil && len(disabled) == 0 {
		return nil
	}
	if err != nil || !gitrepo.IsRebaseList(path) {
		text = d.base
	}
	file, err := reopen(d.file, os.O_WRONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := overwrite(file, text, len(written)); err != nil {
		return err
	}
	return &RefusedError{Reason: event.ReasonRebaseBegun, Rule: rebaseRule}
}

// noteSteps records those of the disabled steps that the host's list does not have yet.
func (k *Keeper) noteSteps(path, onHost string, disabled []string) {
	isOld := map[string]bool{}
	_, earlier := gitrepo.EnableSteps(onHost)
	for _, step := range earlier {
		isOld[step] = true
	}
	steps := map[string]bool{}
	for _, step := range disabled {
		if !isOld[step] || k.newSteps[path][step] {
			steps[step] = true
		}
	}
	if len(steps) == 0 {
		delete(k.newSteps, path)
		return
	}
	if k.newSteps == nil {
		k.newSteps = map[string]map[string]bool{}
	}
	k.newSteps[path] = steps
}

// unfinishedRebases returns a finding for each list that still has a step which this run has added.
func (k *Keeper) unfinishedRebases() (findings []event.Denial) {
	for _, path := range slices.Sorted(maps.Keys(k.newSteps)) {
		file, _ := readHost(path) // The list of a finished rebase is gone.
		if _, steps := gitrepo.EnableSteps(file.text); len(steps) > 0 {
			findings = append(findings, (&RefusedError{Reason: event.ReasonRebaseHeld, Rule: rebaseRule}).Denial(path))
		}
	}
	return findings
}
