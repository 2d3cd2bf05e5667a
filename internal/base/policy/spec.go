// Package policy turns flags and policy files into a [Spec].
//
// [Load] reads the layers, finds the workspace, and resolves every path that
// the layers name into a claim. The claims on each path then settle into one
// [Rule]. Anything in a folder that a command can write is read as hostile.
package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/secret"
	"cordon/policies"
)

// A Spec is a resolved policy, and the only input of every wall. Its paths are
// absolute and free of symlinks.
type Spec struct {
	// Workspace is the project root, or empty if the command has none.
	Workspace string
	// Unmarked is set for a writable one that has neither .git nor .cordon.toml.
	Unmarked bool
	Dir      string
	Home     string
	// StateDir is where cordon keeps its own state, and ConfigDir the user's settings, which may be a symlink.
	StateDir, ConfigDir string
	// Review is set if the workspace is to be a copy, whose changes wait for the user.
	Review bool

	// Rules has one rule a path, each folder before what it holds, starting with "/".
	Rules []Rule
	// Links are the symlinks by which granted paths are known.
	Links []hostfs.Link
	// Pins are paths that must stay where they are, because a later run relies on them.
	Pins []string
	// Vacant are the protected paths that do not exist, in trees that are writable.
	Vacant []Rule
	// GitFolders are those of the project and its submodules, if they are writable.
	GitFolders []string
	// GitHooks are the folders with the user's own hooks, which a new repository may have copies of.
	GitHooks []string
	// HiddenWorktrees are the other checkouts of the project's repositories whose files the command does not see.
	HiddenWorktrees []Worktree
	// ToolState are the folders in the private home that take writes although their names have no dot.
	ToolState []string
	// CheckoutParents are the folders that hold the workspace and its other worktrees, unless tools use them too.
	CheckoutParents []string
	// Reserved are cordon's own paths, of which no policy can give more.
	Reserved []string

	// Tier is the one that is asked for.
	Tier       Tier
	TierOrigin Origin
	// NoPtrace closes the calls with which debuggers reach into other processes.
	NoPtrace bool
	// Tripwires is set if a raw socket or a burst of refused connections ends the run.
	Tripwires bool

	// Agent names the one for which the run is made, if any.
	Agent string
	// IsWholeAgent is set if the command is that agent itself.
	IsWholeAgent bool

	Session  Session
	Network  Network
	Commands Commands
	// Granted is nil unless the request was for an approved command.
	Granted *Granted

	Env []Variable
	// Dropped are the caller's variables that the command does not get as they are.
	Dropped []Variable
	// Timeout is zero if there is none.
	Timeout       time.Duration
	TimeoutOrigin Origin
	Limits        map[Resource]Limit

	Watch Watch
	// Log is set unless the run is to be left out of the log.
	Log bool

	// Sources are the policies that were read, lowest layer first.
	Sources []Source
	// Notes tell the user where the result is not what they may expect.
	Notes []string
}

// A Rule says what the command finds at a path and beneath it.
type Rule struct {
	Path   string
	Access Access
	IsDir  bool
	// Secret is set where cordon hides what it knows to be a secret.
	Secret bool
	// Content is what a Replaced file holds, or the notice in a Hidden one.
	Content string
	// Lifetime is that of a Private folder.
	Lifetime Lifetime
	// GitConfig is set for a read-only config of git's in which harmless settings can still be changed.
	GitConfig bool
	// Downloads is set for a cache that is of use even if it is read-only.
	Downloads bool
	// Bundle is set for a Replaced file of trusted certificates.
	Bundle bool
	// Routine is set for a Replaced file that holds no secret, and that the host rewrites as a matter of course.
	Routine bool
	// Public is set for a Replaced file of the system's that holds no secret.
	Public bool
	// Dotenv is set for a Hidden file of the project's own, which the reduced tier leaves readable.
	Dotenv bool
	// Closed is set for a Hidden path that must not look missing. It is there, and cannot be opened.
	Closed bool
	Origin Origin
}

// Access is what a rule gives.
type Access uint8

// The kinds of access.
const (
	Hidden    Access = iota // not there, or an empty stand-in
	Private                 // the command's own folder in place of the host's
	Replaced                // a read-only file that cordon wrote in place of the host's
	ReadOnly                // the host's
	Writable                // the host's
	Socket                  // the host's, and open to connections
	Device                  // the host's
	Processes               // a /proc of the command's own
	Terminals               // a /dev/pts of the command's own
	Cached                  // the host's, beneath a layer that takes the command's writes
)

func (a Access) String() string {
	return [...]string{"hidden", "private", "replaced", "read-only", "writable", "socket", "device", "private", "private", "cache"}[a]
}

// ShowsHost reports whether the command sees the host's own files.
func (a Access) ShowsHost() bool {
	return a == ReadOnly || a == Writable || a == Socket || a == Device || a == Cached
}

// A Variable is part of the command's environment.
type Variable struct {
	Name, Value string
	Origin      Origin
}

// IsSecret reports whether the name or the value suggests a secret.
func (v Variable) IsSecret() bool { return secret.IsName(v.Name) || secret.IsValue(v.Value) }

// A Source is a policy that was read.
type Source struct {
	Name string
	// NarrowsOnly is set for a project file that is not trusted or not the workspace's.
	NarrowsOnly bool
}

// Decide returns the rule that governs path, which is clean, absolute and free
// of symlinks. The walls and explain all follow it.
func (s *Spec) Decide(path string) Rule {
	for {
		i, found := slices.BinarySearchFunc(s.Rules, path, func(r Rule, p string) int { return hostfs.ComparePaths(r.Path, p) })
		if found {
			return s.Rules[i]
		}
		if path == "/" || !filepath.IsAbs(path) {
			return EverythingElse
		}
		path = path[:max(strings.LastIndexByte(path, '/'), 1)]
	}
}

var EverythingElse = Rule{Path: "/", Access: Hidden, IsDir: true, Origin: Origin{Source: "default"}}

// Explain looks path up as the command would, following only the symlinks that
// the command can see. It returns where that ends and the rule there.
func (s *View) Explain(path string) (string, Rule) { return s.ExplainIn(path, nil) }

// ExplainIn is Explain for a command with folders of its own. source returns where the host keeps a path of the command's.
func (s *View) ExplainIn(path string, source func(string) string) (string, Rule) {
	view := hostfs.NewResolver(0)
	view.Source = source
	found := view.Resolve(hostfs.Absolute(s.Dir, path))
	masks := s.HasMounts // Landlock judges only where a path ends
	for _, dir := range found.Left {
		if rule := s.Decide(dir); masks && !rule.Access.ShowsHost() && !s.LeadsSomewhere(dir) {
			return dir, rule
		}
	}
	for _, link := range found.Links {
		if slices.Contains(DeviceLinks, link) {
			return link.Path, Rule{Path: link.Path, Access: Device, Origin: EverythingElse.Origin}
		}
		if rule := s.Decide(link.Path); masks && !rule.Access.ShowsHost() && !slices.Contains(s.Links, link) && !view.IsElsewhere(link.Path) {
			return link.Path, rule
		}
	}
	return found.Path, s.Decide(found.Path)
}

// LeadsSomewhere reports whether the view has path, if only as a way to something that it shows.
func (s *Spec) LeadsSomewhere(path string) bool {
	return hostfs.Within(s.Dir, path) ||
		slices.ContainsFunc(s.Rules, func(r Rule) bool { return (r.Access != Hidden || r.Closed) && hostfs.Within(r.Path, path) }) ||
		slices.ContainsFunc(s.Links, func(l hostfs.Link) bool { return hostfs.Within(l.Path, path) })
}

// IsReserved reports whether path lies in one of Reserved.
func (s *Spec) IsReserved(path string) bool {
	return slices.ContainsFunc(s.Reserved, func(own string) bool { return hostfs.Within(path, own) })
}

// HiddenByFlag reports whether --hide names path itself, which no other flag overrules.
func (s *Spec) HiddenByFlag(path string) bool {
	rule := s.Decide(path)
	return rule.Path == path && rule.Origin.Source == "--hide"
}

// Getenv returns the value that the command has for name.
func (s *Spec) Getenv(name string) (string, bool) {
	i := slices.IndexFunc(s.Env, func(v Variable) bool { return v.Name == name })
	if i < 0 {
		return "", false
	}
	return s.Env[i].Value, true
}

// Granted is what an approved command runs under.
type Granted struct {
	// Settings are those of its grants, each as KEY = VALUE, with variables filled in.
	Settings []string
	// Flags are the caller's, in the same form.
	Flags []string
	// Policy identifies all of the policy as it is written, and whose state it is.
	Policy string
}

// DeviceLinks complete the command's /dev.
var DeviceLinks = []hostfs.Link{
	{Path: "/dev/fd", Target: "/proc/self/fd"}, {Path: "/dev/ptmx", Target: "pts/ptmx"},
	{Path: "/dev/stdin", Target: "/proc/self/fd/0"}, {Path: "/dev/stdout", Target: "/proc/self/fd/1"}, {Path: "/dev/stderr", Target: "/proc/self/fd/2"},
}

const BuiltinSource = "built-in "

// BuiltinOrigin returns the origin of an entry in one of the built-in files.
func BuiltinOrigin(e policies.Entry) Origin {
	return Origin{Source: BuiltinSource + e.File, Line: e.Line, Key: e.Key}
}

// A Lifetime says how long a private folder keeps what is written to it.
type Lifetime uint8

// The lifetimes. In an ephemeral session all end with the run.
const (
	ForSession Lifetime = iota
	UntilReboot
	ForRun
)

// ModeOf returns the mode of a private folder.
func (s *Spec) ModeOf(private Rule) uint32 {
	if hostfs.Within(private.Path, s.Home) {
		return 0o700
	}
	return 0o1777
}

// Caches lists the paths of the rules for caches.
func (s *Spec) Caches() []string {
	var paths []string
	for _, rule := range s.Rules {
		if rule.Access == Cached {
			paths = append(paths, rule.Path)
		}
	}
	return paths
}

// SetVariable adds to the environment, or changes it, once that has been built.
func (s *Spec) SetVariable(v Variable) {
	at, found := slices.BinarySearchFunc(s.Env, v.Name, func(v Variable, name string) int { return strings.Compare(v.Name, name) })
	if !found {
		s.Env = slices.Insert(s.Env, at, v)
		return
	}
	// The value that gives way may be a secret, which the log must still know to leave out.
	s.Dropped = append(s.Dropped, s.Env[at])
	s.Env[at] = v
}

// Watch says how much of a run is observed. Each level takes in those before it.
type Watch uint8

// The levels of the watch.
const (
	WatchOff   Watch = iota
	WatchLight       // programs and connections
	WatchFull        // changes to files, and refused system calls
	WatchReads       // for learning; no policy can ask for it
)

var WatchNames = []string{"off", "light", "full", "full, and reads"}

func (w Watch) String() string { return WatchNames[w] }

// Digest identifies what a Spec allows. Variables count by name, as a value may be a secret.
func (s *Spec) Digest() string {
	text := make([]byte, 0, 4096)
	for _, rule := range s.Rules {
		if !rule.Closed { // Worktrees come and go, and change nothing that is allowed.
			text = append(append(text, rule.Path...), 0, byte(rule.Access))
		}
	}
	for _, v := range s.Env {
		text = append(append(text, v.Name...), 0)
	}
	for _, resource := range Resources {
		text = fmt.Appendf(text, "%d %t ", s.Limits[resource].Amount, s.Limits[resource].Auto)
	}
	text = fmt.Appendf(text, "%t %t", s.NoPtrace, s.Tripwires)
	if s.Review || !s.Commands.IsEmpty() {
		text = fmt.Appendf(text, " %t %v", s.Review, s.Commands)
	}
	sum := sha256.Sum256(fmt.Appendf(text, "\x00%d %d%s", s.Timeout, s.Watch, s.Network.Key()))
	return "sha256:" + hex.EncodeToString(sum[:])
}

// DefaultSession is the name of the session that each project has unasked.
const DefaultSession = "default"

// A Session names the owner of a run's private folders, cache layers and loopback.
type Session struct {
	// Project is the workspace, or without one the working directory.
	Project, Name string
	// Ephemeral is set for a session of one run, which has no name.
	Ephemeral bool
}

// git deletes the index, HEAD and reflog of a linked worktree whose .git file is missing. So a worktree
// that the command may not see must not look missing: it shows as a closed folder with a closed .git file.

// A Worktree is a checkout, and the git folder that holds its index.
type Worktree struct{ Path, GitFolder string }

// OuterWritable returns the outermost writable folder above path, or "". Landlock gives all that is in it.
func (s *Spec) OuterWritable(path string) string {
	for _, rule := range s.Rules {
		if rule.Access == Writable && rule.Path != path && hostfs.Within(path, rule.Path) {
			return rule.Path
		}
	}
	return ""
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
