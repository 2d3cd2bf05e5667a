package run

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/guarantee"
	"cordon/internal/base/hint"
	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
	"cordon/internal/enforce/spawn"
)

// withheld are the errors with which systems withhold a user namespace, or the use of it.
// Any other, such as a lack of memory, is no reason to make do with less.
var withheld = []unix.Errno{unix.EPERM, unix.EACCES, unix.EROFS, unix.EINVAL, unix.ENOSYS}

const quotaHint = "end other sandboxes or raise the limit, which may be that of an outer user namespace; " +
	"--tier reduced needs no namespace, but enforces less"

// isWithheld reports whether a step has failed because this machine never gives the full tier.
// A quota that other processes have used up is not that: the tier would then depend on what else is running.
func isWithheld(failure *spawn.StepError) bool {
	if failure.IsOverQuota() {
		return proc.ZeroNamespaceLimit(os.DirFS("/")) != ""
	}
	return slices.Contains(withheld, failure.Errno)
}

// tryFull starts pid 1 on all that it can do without a policy. [box.chooseTier] learns how that went.
func (b *box) tryFull() error {
	if err := b.start(unix.CLONE_NEWUSER|unix.CLONE_NEWPID, b.caller.enter); err != nil {
		return err
	}
	return b.tree.Try(nil)
}

// chooseTier takes the full tier if its first steps have worked, unless the policy names one.
func (b *box) chooseTier(spec *policy.View) (policy.Tier, error) {
	switch spec.Tier {
	case policy.TierReduced:
		return policy.TierReduced, nil
	case policy.TierSeatbelt:
		return "", foreignTier(spec, "macOS")
	default:
	}
	if b.fullErr == nil {
		_, b.fullErr = b.tree.Tried()
	}
	stepErr, isStep := errors.AsType[*spawn.StepError](b.fullErr)
	switch {
	case !isStep:
		return policy.TierFull, b.fullErr
	case isWithheld(stepErr) && spec.Tier == policy.TierFull:
		return "", hint.Wrap(b.fullErr, "the full tier ("+spec.TierOrigin.String()+") needs user namespaces; cordon doctor says how to get them")
	case isWithheld(stepErr):
		return policy.TierReduced, nil
	case stepErr.IsOverQuota():
		return policy.TierFull, hint.Wrap(b.fullErr, quotaHint)
	}
	return policy.TierFull, b.fullErr
}

// discardGuess ends the pid 1 that was started before the policy was known.
func (b *box) discardGuess() {
	guess, handover := b.tree, b.handover
	b.tree, b.handover = nil, -1
	if guess != nil {
		guess.Kill()
	}
	b.background.Go(func() {
		if _ = unix.Close(handover); guess != nil {
			_, _ = guess.Close() // nothing ran in it
		}
	})
}

func (b *box) conditions(spec *policy.View) guarantee.Conditions {
	m, o, lasts := &b.session, b.observer, !spec.Session.Ephemeral
	return guarantee.Conditions{
		Tier: b.tier, LandlockABI: b.caller.landlockABI, IsRoot: b.caller.uid == 0, HasCgroup: b.limiter.monitor.HasCgroup(),
		HasListener: o.listener >= 0, Watch: spec.Watch,
		Unlogged: !spec.Log, Unsteered: spec.Network.IsOpen() && !o.steers, Apart: lasts && (m.Session == nil || m.apart),
		CacheInMemory: lasts && len(b.caches.inMemory) > 0, CacheBare: len(b.caches.bare) > 0, Uncounted: spec.Limits[policy.Pids].Amount == 0,
	}
}
