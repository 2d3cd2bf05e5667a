package policy

import (
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const macOS, macOSFile = "macos", "data/macos"

// system is the one that cordon runs on. Tests link in the other, to run macOS's code on Linux.
var system = nativeSystem

// OnMac reports whether the seatbelt tier is the only one.
func OnMac() bool { return system == macOS }

// ForSeatbelt is [Spec.Reduce] for the seatbelt tier, which can hide anything anywhere.
func (s *Spec) ForSeatbelt(to *Moved) error {
	known := newDocument("")
	if err := readBuiltin(known, macOSFile); err != nil {
		return err
	}
	if err := s.move(to, TierSeatbelt, known.entries["seatbelt.options"]); err != nil {
		return err
	}
	for _, e := range known.entries["seatbelt.temporary"] {
		name, file, _ := strings.Cut(e.value, " ")
		if _, isGiven := s.Getenv(name); !isGiven {
			s.setVariable(Variable{name, to.TemporaryName + "/" + file, e.origin})
		}
	}
	if len(to.Shared) > 0 {
		s.setVariable(Variable{"DIRHELPER_USER_DIR_SUFFIX", filepath.Base(to.Shared[0]), tierOrigin(TierSeatbelt)})
	}
	full := &Spec{Rules: slices.Clone(s.Rules)}
	for i := range s.Rules {
		switch rule := &s.Rules[i]; {
		case full.staysReadable(*rule):
			rule.Access, rule.Downloads = ReadOnly, rule.Access == Cached
		case !rule.Access.ShowsHost() || rule.Access == Cached:
			rule.Access, rule.Content = Hidden, ""
		}
	}
	s.addMoved(to)
	s.pruneSearchPath()
	return nil
}

// pruneSearchPath leaves out hidden folders, at which a search for a program would end with an error.
func (s *Spec) pruneSearchPath() {
	at := slices.IndexFunc(s.Env, func(v Variable) bool { return v.Name == "PATH" })
	if at < 0 {
		return
	}
	open := slices.DeleteFunc(filepath.SplitList(s.Env[at].Value), func(dir string) bool {
		return filepath.IsAbs(dir) && s.Decide(RealPath(dir)).Access == Hidden
	})
	if len(open) > 0 { // an empty one would stand for the working directory
		s.Env[at].Value = strings.Join(open, string(filepath.ListSeparator))
	}
}

// MoveProxy has the variables name the proxy where it really listens. macOS has only one address on its loopback.
func (s *Spec) MoveProxy(to netip.AddrPort) {
	from := "://" + netip.AddrPortFrom(s.Network.Gateway, PortProxy).String()
	for i := range s.Env {
		if scheme, names := strings.CutSuffix(s.Env[i].Value, from); names {
			s.Env[i].Value = scheme + "://" + to.String()
		}
	}
}

// Respell returns a path as the rules spell it. A Mac's disk ignores case, and how accents are composed; [Spec.Decide] does not.
func (s *Spec) Respell(path string) string {
	names, best := strings.Split(norm.NFC.String(path), "/"), ""
	for _, rule := range slices.Concat(s.Rules, s.Vacant) {
		count := strings.Count(rule.Path, "/") + 1
		if count <= len(names) && count > strings.Count(best, "/")+1 && strings.EqualFold(strings.Join(names[:count], "/"), norm.NFC.String(rule.Path)) {
			best = rule.Path
		}
	}
	return strings.Join(append([]string{best}, strings.Split(path, "/")[strings.Count(best, "/")+1:]...), "/")
}

// UsualServerPorts are those that development servers take unasked.
func UsualServerPorts() (ports []uint16) {
	known := newDocument("")
	_ = readBuiltin(known, macOSFile) // a test reads every built-in file
	for _, e := range known.entries["seatbelt.ports"] {
		port, _ := parsePort(e.value)
		ports = append(ports, port)
	}
	return ports
}
