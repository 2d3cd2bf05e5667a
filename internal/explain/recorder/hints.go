package recorder

import (
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/glob"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/policies"
)

// HintsFile is read only once there may be something to explain.
const HintsFile = "data/notes"

// Hints is the built-in knowledge of what is worth telling the user. No wall depends on it.
type Hints struct {
	spec *policy.View
	data map[string][]policies.Entry
}

// LoadHints returns the hints for a run under spec.
func LoadHints(spec *policy.View) *Hints {
	files := []string{HintsFile, "data/system", "data/secrets"}
	if spec.Agent != "" {
		files = append(files, "agents/"+spec.Agent)
	}
	return &Hints{spec: spec, data: policies.Read(files...)}
}

// Harmless reports whether programs expect this refusal and carry on. kind is a
// key of the table [harmless], and argv is asked for only if it matters.
func (h *Hints) Harmless(kind, target string, argv func() []string) bool {
	return h.describes("harmless."+kind, target, argv)
}

// Incidental is Harmless for the refusals that matter only if the command fails.
func (h *Hints) Incidental(kind, target string, argv func() []string) bool {
	return h.describes("incidental."+kind, target, argv)
}

// MarksUse reports whether a program sets the time of a file in a cache only to say that it used it.
func (h *Hints) MarksUse(path string, argv func() []string) bool {
	return h.describes("marks.use", path, argv)
}

func (h *Hints) describes(key, target string, argv func() []string) bool {
	return slices.ContainsFunc(h.data[key], func(e policies.Entry) bool {
		command, pattern, forOneCommand := strings.Cut(e.Value, ": ")
		if !forOneCommand {
			return h.covers(e.Value, target)
		}
		if !h.covers(pattern, target) || len(argv()) == 0 {
			return false
		}
		return glob.Match(command, "*", filepath.Base(argv()[0])+" "+strings.Join(argv()[1:], " "))
	})
}

func (h *Hints) covers(pattern, target string) bool {
	if strings.HasPrefix(pattern, "~") {
		if h.spec.IsBesideCheckout(target) {
			return false // Even under ~/.cache, that is the user's work and not a tool's.
		}
		target = hostfs.Shorten(target, h.spec.Home)
	}
	return glob.Match(pattern, "*", target) || glob.Match(pattern+"/*", "*", target)
}

func (h *Hints) lists(key, word string) bool {
	return slices.ContainsFunc(h.data[key], func(e policies.Entry) bool { return glob.Match(e.Value, "*", word) })
}

// TakesText reports whether an option's value is a pattern or a message rather than a path.
func (h *Hints) TakesText(option string) bool { return h.lists("arguments.text", option) }

// TakesCode reports whether an option's value may be a program's source.
func (h *Hints) TakesCode(option string) bool { return h.lists("arguments.code", option) }

// TakesPattern reports whether a program's first operand is a pattern rather than a path.
func (h *Hints) TakesPattern(program string) bool {
	return h.lists("arguments.pattern_first", filepath.Base(program))
}

// WritesLastOperand reports whether a program's last operand is where it writes to.
func (h *Hints) WritesLastOperand(program string) bool {
	return h.lists("arguments.target_last", filepath.Base(program))
}

// ChecksOut reports whether a command line is one of git's that write tracked files.
func (h *Hints) ChecksOut(argv []string) bool {
	return len(argv) > 1 && filepath.Base(argv[0]) == "git" && slices.ContainsFunc(argv[1:], func(word string) bool { return h.lists("arguments.checkouts", word) })
}

// PortOf returns the port that a program connects to, or 0, and its option for another.
func (h *Hints) PortOf(program string) (usual uint16, option string) {
	for _, e := range h.data["hosts.ports"] {
		if words := strings.Fields(e.Value); words[0] == program {
			usual, _ = policy.ParsePort(words[1]) // a test reads every built-in file
			return usual, words[2]
		}
	}
	return 0, ""
}

// SurelyHost reports whether a name ends as no file's does.
func (h *Hints) SurelyHost(host policy.Host) bool {
	return host.Name() == "" || h.lists("hosts.endings", filepath.Ext(host.Name()))
}

// IsSetting reports whether path is one of the dotfiles that people, not tools, keep.
func (h *Hints) IsSetting(path string) bool {
	return h.lists("home.settings", hostfs.Shorten(path, h.spec.Home))
}

// IsSecret reports whether the host's file at path is known to hold a secret.
func (h *Hints) IsSecret(path string) bool {
	for _, each := range []string{path, hostfs.RealPath(path)} {
		if h.spec.Decide(each).Secret || h.NamesSecret(filepath.Base(each)) {
			return true
		}
	}
	return false
}

// NamesSecret reports whether a file's name gives it away as a secret.
func (h *Hints) NamesSecret(name string) bool {
	return h.lists("secret.names", name) || h.lists("fs.dotenv", name) && !h.lists("fs.dotenv_templates", name)
}

// TooBroad reports whether dir holds too much for cordon to suggest granting it.
func (h *Hints) TooBroad(dir string) bool {
	return hostfs.Within(h.spec.Home, dir) || h.lists("workspace.never", dir) || h.lists("home.broad", hostfs.Shorten(dir, h.spec.Home))
}
