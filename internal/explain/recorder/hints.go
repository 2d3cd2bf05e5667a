package recorder

import (
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/glob"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
	"cordon/policies"
)

// Hints is what cordon knows about programs and paths in order to write good notes: which refusals are harmless,
// which arguments are not paths, which files are secrets. The lists are in policies/data/notes.toml, which also
// explains their patterns. No wall depends on them.
type Hints struct {
	view *policy.View
}

// LoadHints returns the hints for a run.
func LoadHints(view *policy.View) Hints { return Hints{view} }

// isHarmless reports whether programs, or the run's agent, expect this refusal and carry on after it.
func (h Hints) isHarmless(d event.Denial, by event.Process) bool {
	if h.isListed(&policies.Notes.Harmless, d, by) {
		return true
	}
	agent := policies.Agents.Named(h.view.Agent)
	return agent != nil && h.isListed(&agent.Harmless, d, by)
}

// isIncidental reports whether this refusal is harmless unless the command fails.
func (h Hints) isIncidental(d event.Denial, by event.Process) bool {
	return h.isListed(&policies.Notes.Incidental, d, by)
}

func (h Hints) isListed(refusals *policies.Refusals, d event.Denial, by event.Process) bool {
	var list policies.List
	switch d.Kind {
	case event.KindRead:
		list = refusals.Read
	case event.KindWrite:
		list = refusals.Write
	case event.KindConnect:
		list = refusals.Connect
	case event.KindSyscall:
		list = refusals.Syscall
	case event.KindEnv:
		list = refusals.Env
	default:
		return false
	}
	return h.matchesAttempt(list, listedTarget(d), by)
}

// listedTarget returns a denial's target as the lists spell it. A host name that no rule allows is NAME:53 there,
// whether it was refused in a DNS lookup or in a request to the proxy.
func listedTarget(d event.Denial) string {
	if name := d.Destination.Name(); name != "" && d.Reason == event.ReasonClosed {
		return name + ":53"
	}
	return d.Target
}

// matchesAttempt looks for an entry "TARGET" or "COMMAND: TARGET" in a list. It asks for the process's command line
// only if the target matches, as that is slow.
func (h Hints) matchesAttempt(list policies.List, target string, by event.Process) bool {
	return slices.ContainsFunc(list, func(entry policies.Entry) bool {
		commandPattern, targetPattern, hasCommand := strings.Cut(entry.Value, ": ")
		if !hasCommand {
			return h.matchesTarget(entry.Value, target)
		}
		return h.matchesTarget(targetPattern, target) && matchesCommand(commandPattern, by.Argv())
	})
}

// matchesTarget reports whether a pattern matches a target, or a directory above it.
func (h Hints) matchesTarget(pattern, target string) bool {
	if strings.HasPrefix(pattern, "~") {
		if h.view.IsBesideCheckout(target) {
			return false // even under ~/.cache, that is the user's work and not a tool's
		}
		target = hostfs.Shorten(target, h.view.Home)
	}
	return glob.Match(pattern, "*", target) || glob.Match(pattern+"/*", "*", target)
}

func matchesCommand(pattern string, argv []string) bool {
	return len(argv) > 0 && glob.Match(pattern, "*", filepath.Base(argv[0])+" "+strings.Join(argv[1:], " "))
}

// takesText reports whether an option's value is a pattern or a message rather than a path.
func takesText(option string) bool { return policies.Notes.Arguments.Text.Matches(option) }

// takesCode reports whether an option's value may be source code.
func takesCode(option string) bool { return policies.Notes.Arguments.Code.Matches(option) }

// takesPattern reports whether a program's first operand is a pattern rather than a path.
func takesPattern(program string) bool {
	return policies.Notes.Arguments.PatternFirst.Matches(filepath.Base(program))
}

// writesLastOperand reports whether a program's last operand is the path that it writes to.
func writesLastOperand(program string) bool {
	return policies.Notes.Arguments.TargetLast.Matches(filepath.Base(program))
}

// readsOperands reports whether a program may open the files that it is given.
func readsOperands(argv []string) bool {
	return len(argv) == 0 || !policies.Notes.Arguments.Unread.Contains(filepath.Base(argv[0]))
}

// searchesTree reports whether a command line is one like grep -r.
func searchesTree(argv []string) bool {
	const maxWords = 32
	line := filepath.Base(argv[0]) + " " + strings.Join(argv[1:min(len(argv), maxWords)], " ")
	return policies.Notes.Arguments.Searches.Matches(line)
}

// portOf returns the port to which a program usually connects, and its option for choosing another.
// They are 0 and "" for a program that is not listed.
func portOf(program string) (usual uint16, option string) {
	for _, entry := range policies.Notes.Hosts.Ports {
		// An entry is "PROGRAM PORT OPTION".
		if words := strings.Fields(entry.Value); words[0] == program {
			usual, _ = policy.ParsePort(words[1]) // a test checks the built-in list
			return usual, words[2]
		}
	}
	return 0, ""
}

// SurelyHost reports whether a word that parses as a host cannot be meant as a file: it is an IP address, or ends in
// a top-level domain that is no usual file extension.
func (h Hints) SurelyHost(host policy.Host) bool {
	return host.Name() == "" || policies.Notes.Hosts.Endings.Matches(filepath.Ext(host.Name()))
}

// IsSetting reports whether path is a dotfile that people edit, such as ~/.bashrc, rather than a tool's own state.
func (h Hints) IsSetting(path string) bool {
	return policies.Notes.Home.Settings.Matches(hostfs.Shorten(path, h.view.Home))
}

// isSecret reports whether the host's file at path, or the one to which it links, is known to hold a secret.
func (h Hints) isSecret(path string) bool {
	return slices.ContainsFunc([]string{path, hostfs.RealPath(path)}, func(path string) bool {
		return h.view.Decide(path).Secret || h.NamesSecret(filepath.Base(path))
	})
}

// NamesSecret reports whether a file's name gives it away as a secret.
func (h Hints) NamesSecret(name string) bool {
	kind, isKnown := mask.Recognize(name)
	return (isKnown && kind.Format == mask.Dotenv) || policies.Notes.Secret.Names.Matches(name)
}

// TooBroad reports whether dir holds too much for cordon to suggest granting it.
func (h Hints) TooBroad(dir string) bool {
	if hostfs.Within(h.view.Home, dir) || policies.Base.Workspace.Never.Matches(dir) {
		return true
	}
	return policies.Notes.Home.Broad.Matches(hostfs.Shorten(dir, h.view.Home))
}

// MissesTemporaryDir reports whether path is in a directory such as /tmp, although the command's own is elsewhere.
func (h Hints) MissesTemporaryDir(path string) bool {
	isRelocated := h.view.Relocation.Temporary != ""
	if !isRelocated || hostfs.Within(path, h.view.Home) {
		return false
	}
	usualDirs := []string{"/tmp", "/var/tmp", "/dev/shm"}
	return slices.ContainsFunc(usualDirs, func(dir string) bool { return hostfs.Within(path, dir) })
}

// IsOverruled reports whether the same run would not get a grant if it were stored.
func (h Hints) IsOverruled(grant policy.Grant) bool {
	var overruling policy.Origin
	if resource, isLimit := policy.ResourceOf(string(grant.Key)); isLimit {
		overruling = h.view.Limits[resource].Origin
	} else if grant.Key == policy.GrantTimeout {
		overruling = h.view.TimeoutOrigin
	} else if rule := h.view.Decide(grant.Value); rule.Path == grant.Value {
		overruling = rule.Origin
	}
	return h.view.OverrulesGrants(overruling)
}
