package allow

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/explain/recorder"
	"cordon/internal/resolve/loader"
	"cordon/policies"
)

const (
	givesDocker = "commands can then start a container that mounts any file, which is control of this whole machine"
	leavesWalls = "so a command can have its own code run outside the sandbox"

	hidesFewSecrets = "secrets in their usual places stay hidden, but other projects' .env files do not"
)

// Danger says what a grant gives away beyond the obvious, or returns "". spec is the policy without it, and environ the
// user's environment. It loads nothing.
func Danger(g policy.Grant, spec *policy.Spec, environ []string) string {
	return cmp.Or(dangerOfTarget(g, spec, environ), dangerOfStartupFiles(g, spec, environ))
}

// dangerOfTarget is the danger of the very thing that a grant names.
func dangerOfTarget(g policy.Grant, spec *policy.Spec, environ []string) string {
	switch g.Key {
	case policy.GrantRead, policy.GrantWrite:
		return dangerOfPath(g, spec, environ)
	case policy.GrantSocket:
		return dangerOfSocket(g.Value, shorten(g.Value, spec))
	case policy.GrantEnv:
		return dangerOfVariable(g.Value, environ)
	case policy.GrantNet:
		return dangerOfHost(g.Value)
	case policy.GrantHostPort:
		port, _ := policy.ParsePort(g.Value) // What does not parse grants nothing.
		return dangerOfPort(port)
	default:
		return ""
	}
}

func dangerOfPath(g policy.Grant, spec *policy.Spec, environ []string) string {
	path, name := g.Value, shorten(g.Value, spec)
	writes := g.Key == policy.GrantWrite
	hints := recorder.LoadHints(&policy.View{Spec: *spec})
	rule := spec.Decide(path)
	holdsHome := hostfs.Within(spec.Home, path)
	switch {
	case holdsHome && writes:
		return name + " has all your files, and those that your shell runs when it starts, " + leavesWalls
	case holdsHome:
		return name + " has all your files and other projects; " + hidesFewSecrets
	case rule.Secret || rule.Masking != nil || hints.NamesSecret(filepath.Base(path)):
		return name + " holds secrets, which every command, and any agent's model, can then read and send on"
	}

	agent := agentWithFilesAt(path, environ)
	switch {
	case agent != "" && writes:
		return name + " has the settings of the agent " + agent + ", which it obeys unconfined, " + leavesWalls
	case agent != "":
		return name + " has the settings and conversations of the agent " + agent + ", with any secret in them"
	case writes && isProtected(path, spec):
		return name + " is protected (" + rule.Origin.String() + "): git, an agent's settings or another program " +
			"on the host may execute or obey it, " + leavesWalls
	case writes && !hostfs.Within(path, spec.Workspace) && IsProjectSetting(path):
		return "git, an agent or an editor obeys " + name + " when it works in that project, " + leavesWalls
	case writes && (hints.IsSetting(path) || hints.IsSetting(path+"/") || holdsPrograms(path, environ)):
		return "the host executes or obeys what is in " + name + ", " + leavesWalls
	case hints.TooBroad(path):
		return name + " has the files of many programs; " + hidesFewSecrets
	}
	return ""
}

// IsProjectSetting reports whether path would be protected in a project, or is a directory such as .claude that holds
// what would be. It goes by names alone, as a policy has no rules for the projects that it hides.
func IsProjectSetting(path string) bool {
	if strings.Contains(path+"/", "/"+gitrepo.DotGit+"/") {
		return true
	}
	return slices.ContainsFunc(policies.Base.FS.Protect.Values(), func(name string) bool {
		return strings.Contains(path+"/", "/"+name+"/") || strings.HasSuffix(path, "/"+filepath.Dir(name))
	})
}

// isProtected reports whether path is read-only for another reason than that the user has asked to read it.
func isProtected(path string, spec *policy.Spec) bool {
	rule := spec.Decide(path)
	isUsersChoice := rule.Path == spec.Workspace || rule.Origin.IsUsers() && rule.Origin.Key == string(policy.GrantRead)
	isShown := rule.Access == policy.ReadOnly || rule.Access == policy.Replaced || rule.Access == policy.Cached
	return isShown && !isUsersChoice
}

// agentWithFilesAt returns the name of an agent that keeps its own files at, above or beneath path, or "".
func agentWithFilesAt(path string, environ []string) string {
	for _, data := range policies.Agents {
		agent, err := loader.ReadAgent(data.Name, environ)
		if err != nil {
			continue // The load has succeeded with the same environment, so this does not happen.
		}
		for _, dir := range agent.Expand(slices.Concat(data.About.State, data.About.Config)) {
			dir = hostfs.RealPath(dir)
			if hostfs.Within(path, dir) || hostfs.Within(dir, path) && hostfs.Exists(dir) {
				return data.Name
			}
		}
	}
	return ""
}

// holdsPrograms reports whether a directory on PATH lies at or beneath path.
func holdsPrograms(path string, environ []string) bool {
	return slices.ContainsFunc(filepath.SplitList(getenv(environ, "PATH")), func(dir string) bool {
		return filepath.IsAbs(dir) && hostfs.Within(hostfs.RealPath(dir), path)
	})
}

func getenv(environ []string, name string) string {
	for _, pair := range environ {
		if value, isNamed := strings.CutPrefix(pair, name+"="); isNamed {
			return value
		}
	}
	return ""
}

// dangerOfSocket goes by the socket's path. Every socket gets a warning, as its server runs outside the sandbox.
func dangerOfSocket(path, name string) string {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(path, word) })
	}
	switch {
	case has("docker", "podman", "containerd", "crio", "lxd", "incus", "libvirt"):
		return name + " is the socket of Docker or its like: " + givesDocker
	case has("/ssh", "gpg-agent", "keyring"):
		return name + " is an agent for keys: commands can then sign and log in as you, wherever they can connect"
	case has("/tmux-", "/screen", "/systemd/", "/dbus", ".X11-unix", "/wayland-") || filepath.Base(path) == "bus":
		return "what listens at " + name + " starts programs or takes keystrokes, " + leavesWalls
	}
	return "commands can then do all that the program which listens at " + name + " offers, outside the sandbox"
}

func dangerOfVariable(name string, environ []string) string {
	// A pattern never passes a secret.
	if strings.Contains(name, "*") || !(policy.Variable{Name: name, Value: getenv(environ, name)}).IsSecret() {
		return ""
	}
	return "$" + name + " looks like a secret, which every command, and any agent's model, can then read and send on"
}

func dangerOfHost(text string) string {
	rule, _ := policy.ParseHostRule(text, policy.Origin{}) // What does not parse grants nothing.
	switch {
	case rule.IsVast():
		return "commands can then send all that they can read, the project included, to a host of anybody's on the internet"
	case rule.IsLinkLocal():
		return text + " is link-local, where a cloud's metadata service hands out this machine's credentials"
	}
	return dangerOfPort(rule.Port())
}

func dangerOfPort(port uint16) string {
	const (
		docker, dockerTLS, kubelet                    = 2375, 2376, 10250
		chromeDebugger, nodeDebugger, androidDebugger = 9222, 9229, 5037
		firstDisplay, lastDisplay                     = 6000, 6063
	)
	name := "port " + strconv.Itoa(int(port))
	switch port {
	case docker, dockerTLS:
		return name + " is Docker's: " + givesDocker
	case chromeDebugger, nodeDebugger, androidDebugger:
		return name + " is a debugger's, " + leavesWalls
	case kubelet:
		return name + " is the kubelet's, which runs commands in containers, " + leavesWalls
	}
	if port >= firstDisplay && port <= lastDisplay {
		return name + " is that of an X display, which takes keystrokes, " + leavesWalls
	}
	return ""
}
