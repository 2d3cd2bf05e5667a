package event

import (
	"path/filepath"
	"strings"

	"cordon/internal/base/policy"
	"cordon/internal/base/shell"
)

// RefusedCommand returns the denial for a verdict that is one.
func RefusedCommand(words []string, verdict policy.CommandVerdict) Denial {
	// Further arguments tell little, and may be secrets.
	shown := words[:min(len(words), max(len(strings.Fields(verdict.Pattern)), 2))]
	d := Denial{
		Kind: KindCommand, Target: strings.Join(shown, " "), Program: ProgramOf(words),
		Reason: ReasonDenied, Rule: verdict.Origin.String(), Detail: verdict.Pattern,
	}
	if len(shown) < len(words) {
		d.Target += " " + shell.Unknown
	}
	d.Target, d.Program = strings.ReplaceAll(d.Target, shell.Unknown, "…"), strings.ReplaceAll(d.Program, shell.Unknown, "…")
	if verdict.NeedsApproval {
		d.Reason = ReasonApproval
	} else if verdict.Pattern == "" {
		d.Reason = ReasonUnlisted
	}
	return d
}

// A Denial is one thing that the policy kept from a command.
type Denial struct {
	Kind    Kind   `json:"kind"`
	Target  string `json:"target"`
	Program string `json:"program"`
	Reason  Reason `json:"reason"`
	Rule    string `json:"rule"`
	// Fix is the flag that allows it, quoted for a shell. It is empty where no
	// narrow one exists, and for a secret.
	Fix string `json:"fix"`
	// Detail is the setting that was refused, the name under which a file was set aside, what was wrong with a connection,
	// how much of a resource was too much, or where a file in a private folder really is.
	Detail string `json:"detail,omitempty"`
	// Grant is what would allow it, a secret too. It is empty where nothing narrow would.
	Grant policy.Grant `json:"-"`
	// Replaces is set if a rename was refused, for which the grant of the file alone would not do.
	Replaces bool `json:"-"`
	// Ended is set if a private folder has ended with the run, and the file with it.
	Ended bool `json:"-"`
	// Checkout is set if git met a protected file among those that it tracks.
	Checkout bool `json:"-"`
	// Destination is the Target of a refused network connection or lookup.
	Destination policy.Destination `json:"-"`
}

// Kind says what was attempted.
type Kind string

// The kinds of denial.
const (
	KindProtect    Kind = "protect" // not an attempt, but what became of a protected path
	KindTimeout    Kind = "timeout"
	KindLimit      Kind = "limit"
	KindCommand    Kind = "command"
	KindWrite      Kind = "write"
	KindRead       Kind = "read"
	KindConnect    Kind = "connect"
	KindEnv        Kind = "env"
	KindSyscall    Kind = "syscall"
	KindBackground Kind = "background"
)

// Reason says what stood in the way.
type Reason string

// The reasons for a denial.
const (
	ReasonHidden    Reason = "hidden"
	ReasonSecret    Reason = "secret"
	ReasonReadOnly  Reason = "read-only"
	ReasonProtected Reason = "protected" // read-only inside a writable tree
	ReasonPinned    Reason = "pinned"    // it cannot be renamed or removed
	ReasonPrivate   Reason = "private"   // the write went to a private folder
	ReasonHost      Reason = "host"      // what listens there is outside
	ReasonClosed    Reason = "closed"
	ReasonEnded     Reason = "ended"
	ReasonSetting   Reason = "setting" // one of git's that is not known to be harmless

	ReasonUnsaved    Reason = "unsaved"    // the write would have gone to a private folder, and was meant for the host's
	ReasonMoved      Reason = "moved"      // a file of the host's is now in a private folder
	ReasonTemporary  Reason = "temporary"  // the move would have been to a folder that ends with the run
	ReasonLost       Reason = "lost"       // a file was copied to such a folder, and then removed
	ReasonMisleading Reason = "misleading" // git would act on a hidden folder as on a missing one
	ReasonUnresolved Reason = "unresolved" // cordon could not tell which file the call was for

	ReasonDenied     Reason = "denied"     // by net.deny or commands.deny
	ReasonUnlisted   Reason = "unlisted"   // in commands.allow
	ReasonApproval   Reason = "approval"   // the command needs one
	ReasonAddress    Reason = "address"    // it is private, loopback or link-local
	ReasonOtherName  Reason = "other-name" // the connection asked for another host than it dialled
	ReasonCredential Reason = "credential" // the broker refused a request
	ReasonLimit      Reason = "limit"      // one of the gateway's own

	ReasonSetAside Reason = "set-aside" // the run made it, so it was renamed
	ReasonAppeared Reason = "appeared"  // someone made it, and it is still there
	ReasonReplaced Reason = "replaced"  // the host did, and it was covered again
)

// ProgramOf names a program as its user would.
func ProgramOf(argv []string) string {
	const longest = 64
	if len(argv) == 0 || argv[0] == "" {
		return "a process"
	}
	name := strings.TrimSuffix(filepath.Base(argv[0]), ":")
	return name[:min(len(name), longest)]
}
