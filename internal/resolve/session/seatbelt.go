package session

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/proc"
)

// What a session holds for the seatbelt tier, beside the moved folders.

// ownDownloads gives the session a folder in place of its symlink to the host's downloads, as nothing tells when a command adds to those.
// It starts as a clone, or else empty.
func ownDownloads(root *os.Root, spec *policy.Spec, path string) error {
	parent, err := root.Open(filepath.Dir(path[1:]))
	if err != nil {
		return err
	}
	defer parent.Close()
	hides := slices.ContainsFunc(spec.Rules, func(r policy.Rule) bool { return r.Access == policy.Hidden && hostfs.Within(r.Path, path) })
	fresh := ".cordon-" + rand.Text()
	beside := filepath.Join(filepath.Dir(path[1:]), fresh)
	if hides || spec.Session.Ephemeral || cloneTree(path, int(parent.Fd()), fresh) != nil {
		err = root.MkdirAll(beside, 0o700)
	}
	if err != nil {
		return err
	}
	return errors.Join(exchange(int(parent.Fd()), fresh, filepath.Base(path)), root.Remove(beside))
}

// LeadSharedFolders makes a symlink to the session's temporary folder in each of the two that macOS has for the user.
// temporary is the caller's TMPDIR, which names one of them. Without them a few of Apple's tools fail.
func (s *Session) LeadSharedFolders(moved *policy.Relocation, temporary string) {
	user, name := filepath.Split(hostfs.RealPath(hostfs.Absolute("/", temporary)))
	if name != "T" || !strings.Contains(user, "/var/folders/") {
		return
	}
	for _, folder := range []string{"T", "C"} {
		link := user + folder + "/cordon-" + digest(moved.Temporary)
		if target, _ := os.Readlink(link); target == moved.Temporary || os.Symlink(moved.Temporary, link) == nil {
			moved.Shared = append(moved.Shared, link)
		}
	}
}

func (s *Session) keeperFile(keeper proc.Identity) string {
	return s.Servers() + "/keeper-" + strconv.Itoa(keeper.PID) + "-" + strconv.FormatInt(keeper.Started, 10)
}

// ListKeeper lets the session's runs with equal network rules reach the servers beneath a keeper, on these ports, until unlist.
func (s *Session) ListKeeper(keeper proc.Identity, free []uint16) (unlist func(), err error) {
	err = errors.Join(os.MkdirAll(s.Servers(), 0o700), os.WriteFile(s.keeperFile(keeper), []byte(strings.Trim(fmt.Sprint(free), "[]")), 0o600))
	return func() { _ = os.Remove(s.keeperFile(keeper)) }, err // one that is left names no process
}

// ServedPorts returns those on which processes beneath such keepers listen. One counts only if it was
// free for that run, or a command could claim a service of the host's by listening beside it.
func (s *Session) ServedPorts() (ports []uint16) {
	listed, _ := os.ReadDir(s.Servers()) // mostly there is none
	if len(listed) == 0 {
		return nil
	}
	all, _ := proc.Table() // then none is opened
	byPID, free := map[int]proc.Process{}, map[int][]string{}
	for _, p := range all {
		if byPID[p.PID] = p; slices.ContainsFunc(listed, func(e os.DirEntry) bool { return e.Name() == filepath.Base(s.keeperFile(p.Identity)) }) {
			text, _ := os.ReadFile(s.keeperFile(p.Identity))
			free[p.PID] = strings.Fields(string(text))
		}
	}
	for _, p := range all {
		for above, steps := p.Parent, 0; above > 1 && steps < len(all); above, steps = byPID[above].Parent, steps+1 {
			if its, isKeeper := free[above]; isKeeper {
				ports = append(ports, slices.DeleteFunc(proc.ListensOn(p.PID), func(port uint16) bool { return !slices.Contains(its, strconv.Itoa(int(port))) })...)
			}
		}
	}
	return ports
}
