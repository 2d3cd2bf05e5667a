//go:build darwin || macsim

package run

import (
	"errors"
	"os"
	"os/signal"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/enforce/tier"
)

// A signalledTier gets SIGTERM while it starts, and then fails.
type signalledTier struct{ tier.Tier }

func (signalledTier) Start(*policy.Spec, tier.Options) (tier.Sandbox, error) {
	err := unix.Kill(os.Getpid(), unix.SIGTERM)
	time.Sleep(50 * time.Millisecond)
	return nil, errors.Join(err, unix.EINTR)
}

// If the signal is not caught, it ends the test's process.
func TestASignalDuringTheStartLetsTheRunCleanUp(t *testing.T) {
	automatic := automaticTiers
	t.Cleanup(func() {
		automaticTiers = automatic
		signal.Reset()
	})
	automaticTiers = []tier.Tier{signalledTier{}}
	t.Setenv("TMPDIR", t.TempDir())
	spec := &policy.Spec{Home: t.TempDir(), Tier: policy.TierAuto, Session: policy.Session{Ephemeral: true}}
	if _, err := Run(spec, Request{}); !errors.Is(err, unix.EINTR) {
		t.Errorf("got %v", err)
	}
}
