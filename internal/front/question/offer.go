package question

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/secret"
	"cordon/internal/front/allow"
)

// maxShown is the longest value that a question shows. A longer one is not offered, because a question that is cut
// short, or that scrolls off the screen, hides what a yes would grant.
const maxShown = 300

// About returns the question for a refusal, and stores nothing. ok is false for what is never offered: a person gets
// used to saying yes, so whatever gives away a secret or leads out of the sandbox takes a typed "cordon allow".
func About(spec *policy.Spec, d event.Denial) (q Question, ok bool) {
	conversation := spec.Conversation
	if spec.IsWholeAgent && !d.Grant.Key.IsNetwork() {
		// Such a grant takes a new run, and a whole agent's conversation ends with this one.
		conversation = ""
	}
	q = Question{
		ID:           idOf(d.Grant, conversation),
		Grant:        d.Grant,
		Program:      d.Program,
		Target:       d.Target,
		Conversation: conversation,
		Project:      spec.Session.Project,
		home:         spec.Home,
	}
	if !spec.TakesGrants || !isOrdinary(d.Reason) || len(q.shownValue()) > maxShown {
		return Question{}, false
	}
	// A policy would take a * for a wildcard, which grants more than the question names.
	if strings.Contains(d.Grant.Value, "*") || !isHarmless(spec, d.Grant) {
		return Question{}, false
	}
	return q, true
}

// isOrdinary reports whether a refusal means only that nothing has allowed the attempt yet.
func isOrdinary(reason event.Reason) bool {
	switch reason {
	case event.ReasonHidden, event.ReasonReadOnly, event.ReasonPrivate, event.ReasonUnsaved, event.ReasonClosed,
		event.ReasonHost, event.ReasonAddress:
		return true
	default:
		return false
	}
}

func isHarmless(spec *policy.Spec, g policy.Grant) bool {
	// Every socket gets a warning from "cordon allow", so that cannot tell them apart.
	if g.Key == policy.GrantSocket {
		return isDatabaseSocket(g.Value) && isHarmlessPath(spec, g.Value)
	}
	return isOfferable(spec, g) && allow.Danger(g, spec, os.Environ()) == ""
}

func isOfferable(spec *policy.Spec, g policy.Grant) bool {
	switch g.Key {
	case policy.GrantNet, policy.GrantHostPort:
		to, ok := destinationOf(g)
		return ok && spec.Network.Decide(to).Objection != policy.Denied
	case policy.GrantEnv:
		return !secret.SuggestsSecret(g.Value)
	case policy.GrantRead:
		return isHarmlessPath(spec, g.Value) && !isLiveState(g.Value)
	case policy.GrantWrite:
		return isHarmlessPath(spec, g.Value) && !isLiveState(g.Value) && !hostMayObey(spec, g.Value)
	default:
		return false
	}
}

// destinationOf returns what a grant of a host or of a host's port lets a command reach.
func destinationOf(g policy.Grant) (to policy.Destination, ok bool) {
	switch g.Key {
	case policy.GrantNet:
		to, err := policy.ParseDestination(g.Value, policy.PortHTTPS)
		return to, err == nil
	case policy.GrantHostPort:
		port, err := policy.ParsePort(g.Value)
		return policy.Destination{Host: policy.HostAt(policy.Loopbacks()[0]), Port: port}, err == nil
	default:
		return policy.Destination{}, false
	}
}

func reachesThisMachine(g policy.Grant) bool {
	to, ok := destinationOf(g)
	return ok && (to.Addr().IsLoopback() || to.Addr().IsUnspecified())
}

// isDatabaseSocket reports whether path has the name of a database server's socket. Too many other sockets lead out
// of the sandbox, as those of Docker, D-Bus, tmux and ssh-agent do, for a list of the dangerous ones to be whole.
func isDatabaseSocket(path string) bool {
	name := filepath.Base(path)
	if port, isPostgres := strings.CutPrefix(name, ".s.PGSQL."); isPostgres {
		_, err := strconv.Atoi(port)
		return err == nil
	}
	startsName := func(server string) bool { return strings.HasPrefix(name, server) }
	return slices.ContainsFunc([]string{"mysql", "mariadb", "redis", "valkey", "mongodb", "memcached"}, startsName)
}

// isHarmlessPath reports whether a path is real, holds no known secret, and was not hidden on purpose.
func isHarmlessPath(spec *policy.Spec, path string) bool {
	if !isReal(path) || spec.IsReserved(path) {
		return false
	}
	if slices.ContainsFunc(strings.Split(path, "/"), isToolWithLogins) {
		return false
	}
	// Nothing masks the tokens in another project's git config or in its list of MCP servers.
	if allow.IsProjectSetting(path) {
		return false
	}
	if isAmongSettings(spec, path) && secret.SuggestsSecret(filepath.Base(path)) {
		return false
	}
	rule := spec.Decide(path)
	isHiddenOnPurpose := rule.Access == policy.Hidden && rule.Origin.IsUsers()
	return !isHiddenOnPurpose && !rule.Secret && !rule.Found && rule.Masking == nil
}

// isToolWithLogins reports whether a directory of this name belongs to an agent, or to a tool that keeps keys.
// Such a directory may lie anywhere, as in a backup or in another project.
func isToolWithLogins(name string) bool {
	switch name {
	case ".claude", ".codex", ".gemini", ".copilot", ".cursor", ".ssh", ".gnupg", ".aws", ".kube", ".docker":
		return true
	default:
		return false
	}
}

// isReal reports whether path is absolute and has no symlink on its way.
func isReal(path string) bool { return filepath.IsAbs(path) && hostfs.RealPath(path) == path }

// hostMayObey reports whether a program outside the sandbox may run what is written at path, or take it for settings.
func hostMayObey(spec *policy.Spec, path string) bool {
	if isAmongSettings(spec, path) {
		return true
	}
	searchPath, _ := spec.Getenv("PATH")
	return slices.ContainsFunc(filepath.SplitList(searchPath), func(dir string) bool { return hostfs.Within(path, dir) })
}

// isAmongSettings reports whether path lies where programs keep their settings: under a name with a leading dot, or in
// the ~/Library of macOS. The caches there hold none.
func isAmongSettings(spec *policy.Spec, path string) bool {
	short := hostfs.Shorten(path, spec.Home)
	for _, caches := range []string{"~/.cache/", "~/Library/Caches/"} {
		short = strings.TrimPrefix(short, caches)
	}
	return strings.Contains(short, "/.") || strings.HasPrefix(short+"/", "~/Library/")
}

// isLiveState reports whether path is where the kernel and the services keep their tokens, controls and queues of jobs.
func isLiveState(path string) bool {
	dirs := []string{"/proc", "/sys", "/run", "/var/spool"}
	isDisk := hostfs.Within(path, "/run/media")
	return !isDisk && slices.ContainsFunc(dirs, func(dir string) bool { return hostfs.Within(path, dir) })
}

// unknownProgram returns what a denial has for a program whose name is not known.
func unknownProgram() string { return event.ProgramOf(nil) }

// includes reports whether the grant outer allows all that inner does.
func includes(outer, inner policy.Grant) bool {
	switch {
	case outer == inner:
		return true
	case outer.Key == policy.GrantNet && inner.Key == policy.GrantNet:
		rule, err := policy.ParseHostRule(outer.Value, policy.Origin{})
		to, ok := destinationOf(inner)
		network := policy.Network{Allow: []policy.HostRule{rule}}
		return err == nil && ok && network.Decide(to).Allowed()
	case outer.Key == policy.GrantWrite && inner.Key == policy.GrantRead:
		return hostfs.Within(inner.Value, outer.Value)
	default:
		return outer.Key == inner.Key && outer.Key.TakesPath() && hostfs.Within(inner.Value, outer.Value)
	}
}

// isAlike reports whether a no to the grant declined answers the question about g too. Otherwise a model could ask
// again with another port of the host, or with a file in the directory.
func isAlike(declined, g policy.Grant) bool {
	if declined.Key == policy.GrantNet && g.Key == policy.GrantNet {
		first, _ := destinationOf(declined)
		second, _ := destinationOf(g)
		return first.Host == second.Host
	}
	if declined.Key == policy.GrantRead && g.Key == policy.GrantWrite {
		return hostfs.Within(g.Value, declined.Value)
	}
	return declined.Key == g.Key && includes(declined, g)
}
