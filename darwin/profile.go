// Package darwin writes a deny-by-default profile for macOS's Seatbelt, and starts commands under it.
// The profile can be written, and is tested, on any system. It has not been run on a Mac. Start reading at
// [Policy.Profile].
package darwin

import (
	_ "embed" // for base.sb
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

//go:embed base.sb
var base string

// A Policy is what a profile allows. Its paths are absolute, clean and free of symlinks.
type Policy struct {
	// Files are in any order. For a path the most specific rule wins.
	Files []Rule
	// Names are protected at any depth.
	Names Names
	// Unmovable are further paths that cannot be renamed, removed or made.
	Unmovable []string
	// Links are symlinks that can be followed, and Listed are folders whose names can be read, wherever they lie.
	Links, Listed []string
	// Terminal is the path of the caller's terminal, or "".
	Terminal string
	Network  Network
	// Tag marks this run's denials in the system's log. It has only letters, digits and hyphens.
	Tag string
}

// A Network is what a profile allows of TCP. Only this machine's own ports can be reached.
type Network struct {
	// Open ports can be reached.
	Open []uint16
	// Serves lets the command listen, on any port and to any peer.
	Serves bool
	// Verifies opens the service with which macOS checks certificates.
	Verifies bool
}

// A Profile is what sandbox-exec takes. Paths are passed as parameters, so that none can be read as a part of the text.
type Profile struct {
	Text string
	// Parameters are each NAME=PATH.
	Parameters []string
}

type writer struct {
	Profile
	text strings.Builder
	tag  string
	// parameters has the parameter of each path.
	parameters map[string]string
	err        error
}

// Profile writes the policy down. Of the rules that match, the last wins.
func (p *Policy) Profile() (Profile, error) {
	if p.Tag == "" || strings.Trim(p.Tag, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return Profile{}, fmt.Errorf("%q cannot tag a profile", p.Tag)
	}
	w := &writer{tag: `(with message "` + p.Tag + `")`, parameters: map[string]string{}}
	w.text.WriteString("(version 1)\n(deny default " + w.tag + ")\n" + base)
	w.network(p.Network)
	w.files(p)
	w.terminals(p.Terminal)
	w.Text = w.text.String()
	return w.Profile, w.err
}

func (w *writer) comment(text string) { w.text.WriteString("\n; " + text + "\n") }

func (w *writer) allow(operations string, filters ...string) {
	w.rule("allow "+operations, filters, "")
}

func (w *writer) deny(operations string, filters ...string) {
	w.rule("deny "+operations, filters, " "+w.tag)
}

// rule writes nothing without a filter, as that would match everything.
func (w *writer) rule(head string, filters []string, end string) {
	const mostInARule, mostOnALine = 200, 4
	for part := range slices.Chunk(filters, mostInARule) {
		w.text.WriteString("(" + head)
		for line := range slices.Chunk(part, mostOnALine) {
			w.text.WriteString("\n  " + strings.Join(line, " "))
		}
		w.text.WriteString(end + ")\n")
	}
}

// parameter returns the expression that stands for a path.
func (w *writer) parameter(path string) string {
	if !strings.HasPrefix(path, "/") || strings.Contains(path, "\x00") || path != "/" && strings.HasSuffix(path, "/") {
		w.err = errors.Join(w.err, fmt.Errorf("%q is not a path for a profile", path))
	}
	if w.parameters[path] == "" {
		w.parameters[path] = "P" + strconv.Itoa(len(w.Parameters))
		w.Parameters = append(w.Parameters, w.parameters[path]+"="+path)
	}
	return `(param "` + w.parameters[path] + `")`
}

// terminals opens the caller's terminal, and those that the command makes.
func (w *writer) terminals(own string) {
	const anyTerminal = `(regex "^/dev/ttys[0-9]+$")`
	const typeIntoTerminal = "2147578994" // This is TIOCSTI, whose name some releases of macOS reject.
	w.comment("Terminals.")
	devices := []string{`(literal "/dev/ptmx")`, `(literal "/dev/dtracehelper")`, `(subpath "/dev/fd")`}
	if own != "" {
		devices = append(devices, "(literal "+w.parameter(own)+")")
	}
	const commandsTerminal = `(require-all ` + anyTerminal + ` (extension "com.apple.sandbox.pty"))`
	w.allow("file-read* file-write*", append(devices, commandsTerminal)...)
	w.allow("file-read-metadata",
		anyTerminal, `(literal "/dev/stdin")`, `(literal "/dev/stdout")`, `(literal "/dev/stderr")`)
	// ttyname lists the folder.
	w.allow("file-read*", `(literal "/dev")`)
	w.allow("file-ioctl", append(devices, anyTerminal)...)
	w.deny("file-ioctl", "(ioctl-command "+typeIntoTerminal+")")
}

func (w *writer) network(n Network) {
	var open []string
	for _, port := range n.Open {
		open = append(open, fmt.Sprintf(`(remote tcp "localhost:%d")`, port))
	}
	w.comment("The network.")
	w.allow("network-outbound", open...)
	if n.Serves {
		w.allow("network-bind network-inbound", `(local tcp "*:*")`)
	}
	if n.Verifies {
		w.allow("mach-lookup", `(global-name "com.apple.trustd.agent")`)
	}
}
