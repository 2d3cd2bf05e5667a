package run

import (
	"errors"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/tier"
)

// An observer does nothing on macOS, which has no seccomp listener. The profile itself keeps the protected paths.
type observer struct{ steers bool }

func traps(*policy.Spec) tier.Traps { return tier.Traps{} }

func (*run) newObserver() *observer               { return &observer{steers: false} }
func (*run) observe(tier.Handles) error           { return nil }
func (*observer) patrol()                         {}
func (*observer) stop()                           {}
func (*observer) finish() ([]event.Denial, error) { return nil, nil }
func (*observer) tripped() string                 { return "" }

func (*observer) maskedCopies(string, bool) []event.Denial { return nil }

// openGatewayInside is never reached, as macOS has no network namespaces.
func (*run) openGatewayInside(tier.Network) error { return errors.ErrUnsupported }

func (*observer) settle(string) (news []event.Denial, notes []string) { return nil, nil }

func (*observer) rememberVersions(*policy.View) {}
