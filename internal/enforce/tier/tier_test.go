package tier

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

func TestIsUnavailable(t *testing.T) {
	wrapped := errors.Join(fmt.Errorf("cannot start: %w", &Unavailable{Err: unix.EPERM}), unix.EIO)
	if !IsUnavailable(wrapped) || !errors.Is(wrapped, unix.EPERM) {
		t.Error("a wrapped error has lost its kind or its cause")
	}
	if IsUnavailable(nil) || IsUnavailable(unix.EPERM) {
		t.Error("another error counts as unavailable")
	}
}

func TestTheBrokersCertificateGoesOnlyIntoBundles(t *testing.T) {
	view := policy.NewView(&policy.Spec{Rules: []policy.Rule{{Content: "hosts\n"}, {Content: "roots\n", Bundle: true}}})
	failing := Options{Certificate: func() (string, error) { return "", unix.EIO }}
	if err := failing.TrustBroker(view); !errors.Is(err, unix.EIO) {
		t.Errorf("got %v", err)
	}
	err := Options{Certificate: func() (string, error) { return "broker\n", nil }}.TrustBroker(view)
	if err != nil || view.Rules[0].Content != "hosts\n" || view.Rules[1].Content != "roots\nbroker\n" {
		t.Errorf("got %+v, %v", view.Rules, err)
	}
}

func specIn(t *testing.T, session policy.Session) *policy.Spec {
	t.Helper()
	home := hostfs.RealPath(t.TempDir())
	session.Project = home + "/project"
	return &policy.Spec{Home: home, Dir: session.Project, StateDir: home + "/state", Session: session}
}

func end(t *testing.T, s *Session) {
	t.Helper()
	s.Leave()
	if err := s.Close(); err != nil {
		t.Error(err)
	}
}

func TestANamedSessionIsKept(t *testing.T) {
	spec := specIn(t, policy.Session{Name: policy.DefaultSession})
	s := OpenSession(spec)
	if !s.IsKept() || !s.IsShared() || len(s.Notes) > 0 {
		t.Errorf("got %+v", s)
	}
	end(t, s)
	if !hostfs.Exists(spec.StateDir) {
		t.Error("nothing is stored")
	}
}

func TestAnEphemeralSessionStoresNothing(t *testing.T) {
	spec := specIn(t, policy.Session{Ephemeral: true})
	s := OpenSession(spec)
	if s.IsKept() || s.IsShared() || len(s.Notes) > 0 || hostfs.Exists(spec.StateDir) {
		t.Errorf("got %+v", s)
	}
	end(t, s)
}

func TestARunGoesOnWithANoteIfItsSessionCannotBeOpened(t *testing.T) {
	spec := specIn(t, policy.Session{Name: policy.DefaultSession})
	if err := os.WriteFile(spec.StateDir, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	s := OpenSession(spec)
	if s.IsKept() || len(s.Notes) != 1 || !strings.Contains(s.Notes[0], "its session cannot be opened") {
		t.Errorf("got %+v", s)
	}
	end(t, s)
}
