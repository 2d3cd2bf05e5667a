package policy

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

const needsFull = "the full tier can do that; cordon doctor says how to get it"

// Reduce turns the rules into those of the reduced tier, which has no mounts: what
// was the command's own moves to folders of the host's, and its usual place is hidden.
// It fails for what would be left open, but for .env files.
func Reduce(s *View, to *Relocation) error {
	if err := move(s, to, TierReduced, nil); err != nil {
		return err
	}
	full := &Spec{Rules: slices.Clone(s.Rules)}
	s.Rules = s.Rules[:0]
	for _, rule := range full.Rules {
		isWritable := full.OuterWritable(rule.Path) != ""
		switch {
		case full.staysReadable(rule):
			rule.Access, rule.Downloads, rule.Content = ReadOnly, rule.Access == Cached, ""
		case rule.Dotenv && full.Decide(filepath.Dir(rule.Path)).Access.ShowsHost():
			rule = Rule{Path: rule.Path, Access: ReadOnly, Dotenv: rule.Dotenv, Secret: rule.Secret, Origin: rule.Origin}
		case rule.Access == Processes:
			rule.Access = ReadOnly
		case rule.Access.ShowsHost() && rule.Access != Cached:
		case isWritable:
			return Mistake(rule.Origin, fmt.Sprintf("the reduced tier cannot hide %s inside %s, which is writable",
				hostfs.Shorten(rule.Path, s.Home), hostfs.Shorten(full.OuterWritable(rule.Path), s.Home)), needsFull)
		default:
			rule.Access, rule.Content = Hidden, ""
		}
		s.Rules = append(s.Rules, rule)
	}
	s.addMoved(to)
	return nil
}

// staysReadable reports whether the host's own files serve for a cache or a copy, where neither can be mounted.
func (s *Spec) staysReadable(rule Rule) bool {
	return rule.Access == Cached && (rule.Downloads || !rule.Origin.IsBuiltin() || s.OuterWritable(rule.Path) != "") || rule.Access == Replaced && rule.isHostsOwn()
}

func (s *View) addMoved(to *Relocation) {
	for _, dir := range []string{to.Mirror, to.Temporary, to.Memory} {
		s.Rules = append(s.Rules, Rule{Path: dir, Access: Private, IsDir: true, Origin: EverythingElse.Origin})
	}
	slices.SortStableFunc(s.Rules, func(a, b Rule) int { return hostfs.ComparePaths(a.Path, b.Path) })
	s.HasMounts, s.Relocation = false, *to
}

// CheckUnguarded is for a run in the reduced tier that turns out to have no guard, or no way out.
// It fails if the user has written a rule that needs one.
func (s *View) CheckUnguarded(hasGuard, hasGateway bool) error {
	const hint = "it needs a seccomp listener, which a sandbox around cordon or WSL2 may hold, and for paths the full watch"
	for _, rule := range slices.Concat(s.Rules, s.Vacant) {
		isUsers := rule.Origin.IsUsers()
		if !hasGuard && isUsers && rule.Access == ReadOnly && s.OuterWritable(rule.Path) != "" {
			return Mistake(rule.Origin, "the reduced tier cannot keep "+hostfs.Shorten(rule.Path, s.Home)+" read-only here", hint)
		}
	}
	if !hasGateway && s.Network.HasConnections() {
		return Mistake(Origin{}, "the reduced tier cannot open the network here", hint)
	}
	return nil
}

// Holes lists the hidden paths in a read-only folder in which the user could otherwise read something.
func (s *View) Holes(dir string) (holes []string) {
	for _, rule := range s.Rules {
		if rule.Access != Hidden || !hostfs.Within(rule.Path, dir) || !isWithinReach(rule.Path) {
			continue
		}
		if isSystems := rule.Origin.IsBuiltin() && hostfs.Within(rule.Path, "/etc"); !isSystems || !isEmptyFolder(rule.Path) {
			holes = append(holes, rule.Path)
		}
	}
	return holes
}

func isWithinReach(path string) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil && (int(stat.Uid) == os.Geteuid() || unix.Access(path, unix.R_OK) == nil || unix.Access(path, unix.X_OK) == nil)
}

// isEmptyFolder spares most runs a rule for each entry of /etc.
func isEmptyFolder(path string) bool {
	folder, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return false
	}
	defer folder.Close()
	_, err = folder.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

// WithoutOverlay turns the rules for these caches into what a machine gives that
// cannot lay a session over them: the host's downloads read-only, the rest empty.
func (s *View) WithoutOverlay(caches []string) {
	for i := range s.Rules {
		if rule := &s.Rules[i]; slices.Contains(caches, rule.Path) {
			if rule.Access = Private; rule.Downloads {
				rule.Access = ReadOnly
			}
		}
	}
}

// Trust adds a certificate, in PEM, to those that the command trusts.
func (s *View) Trust(certificate string) {
	for i := range s.Rules {
		if s.Rules[i].Bundle {
			s.Rules[i].Content += certificate
		}
	}
}
