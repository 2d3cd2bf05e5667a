package policy

import "cordon/internal/base/hostfs"

// A Rule says what the command finds at a path, and beneath it wherever no other rule is more specific.
type Rule struct {
	Path   string
	Access Access
	IsDir  bool
	// Secret is set for a Hidden path that cordon knows to hold a secret, such as ~/.ssh.
	Secret bool
	// Content is the text of a Replaced file, or the notice that the command reads in place of a Hidden file.
	Content string
	// Lifetime says how long a Private directory keeps its files.
	Lifetime Lifetime
	// GitConfig is set for a ReadOnly or masked git config file in which the guard makes harmless changes for the command.
	GitConfig bool
	// Holds is set for a built-in protection, present or absent, whose changes are held for the user instead of being
	// refused. The command sees such a change, and the host does not. Only a tier with mounts can hold one.
	Holds bool
	// Governs is the directory for whose sake a path is protected: the repository that obeys a hook, or the folder that
	// holds a .claude. The rule is pointless once that directory is gone, so the path may be removed or renamed along
	// with it. Governs is empty if the path must stay where it is, as in the workspace's root.
	// A secret file in a linked worktree or a submodule has it too. That may be removed with it, but never renamed.
	Governs string
	// Downloads is set for a cache of downloaded packages, which is of use even where it can only be read.
	Downloads bool
	// Bundle is set for a Replaced file that lists the trusted TLS certificates.
	Bundle bool
	// HostRewrites is set for a Replaced file that holds no secret and that the host rewrites in normal use, such as
	// /etc/resolv.conf. When that happens during a run, the user is not warned.
	HostRewrites bool
	// Public is set for a Replaced system file that holds no secret, so the host's own version may be read instead.
	Public bool
	// Found is set for what a survey has had covered, such as the project's .env or a directory that it could not list.
	// The reduced tier cannot hide one, and leaves it readable.
	Found bool
	// Optional is set for a Replaced file that hides nothing, so that a tier without mounts can leave the rule out.
	Optional bool
	// Masking is set for a Replaced secret file, whose Content is a copy with placeholders for the secrets.
	Masking *Masking
	// Closed is set for a Hidden path that must not look missing: it exists, but cannot be opened.
	// See [Spec.HiddenWorktrees].
	Closed bool
	Origin Origin
}

// DefaultRule governs every path that no other rule covers. It hides them, so access is denied by default.
var DefaultRule = Rule{Path: "/", Access: Hidden, IsDir: true, Origin: defaultOrigin}

// defaultOrigin is the origin of what holds when no policy says anything.
var defaultOrigin = Origin{Source: "default"}

// Access is what a rule gives the command. Its numeric values are part of [Spec.Digest].
type Access uint8

// The kinds of access.
const (
	Hidden    Access = iota // The path is missing, or is covered by an empty mask.
	Private                 // The command has a directory of its own in place of the host's.
	Replaced                // The command reads a file that cordon wrote in place of the host's.
	ReadOnly                // The command can read and execute the host's files.
	Writable                // The command can also change the host's files.
	Socket                  // The command can connect to the host's Unix socket.
	Device                  // The command can open the host's device.
	Processes               // The command has a /proc of its own.
	Terminals               // The command has a /dev/pts of its own.
	Cached                  // The command reads the host's files, and its writes go to an overlay of the session's.
)

var accessNames = [...]string{
	Hidden:    "hidden",
	Private:   "private",
	Replaced:  "replaced",
	ReadOnly:  "read-only",
	Writable:  "writable",
	Socket:    "socket",
	Device:    "device",
	Processes: "private",
	Terminals: "private",
	Cached:    "cache",
}

// String returns the word that users see.
func (a Access) String() string { return accessNames[a] }

// ShowsHost reports whether the command sees the host's own files.
func (a Access) ShowsHost() bool {
	switch a {
	case ReadOnly, Writable, Socket, Device, Cached:
		return true
	default:
		return false
	}
}

// A Lifetime says how long a private directory keeps what is written to it.
type Lifetime uint8

// The lifetimes. In an ephemeral session, all of them end with the run.
const (
	ForSession Lifetime = iota
	UntilReboot
	ForRun
)

// DeviceLinks are the symlinks that programs expect in /dev. Every command gets them.
var DeviceLinks = []hostfs.Link{
	{Path: "/dev/fd", Target: "/proc/self/fd"},
	{Path: "/dev/ptmx", Target: "pts/ptmx"},
	{Path: "/dev/stdin", Target: "/proc/self/fd/0"},
	{Path: "/dev/stdout", Target: "/proc/self/fd/1"},
	{Path: "/dev/stderr", Target: "/proc/self/fd/2"},
}
