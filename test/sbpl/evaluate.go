package sbpl

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An Attempt is an operation that a process tries. Fields that do not apply to the operation are left empty.
type Attempt struct {
	Operation string
	// Path is the path of a file or a Unix socket, with no symlink in it.
	Path string
	// Protocol is tcp or udp. Host is "localhost" for any address of this machine.
	Protocol, Host string
	Port           int
	// Name is the name of a Mach service, a sysctl or a socket domain, or the number of an ioctl or fcntl command.
	Name string
	// IsOwn is set if the target, a process or a terminal, belongs to the sandbox.
	IsOwn bool
}

// A filter is a rule's condition.
type filter func(Attempt) bool

// Allows reports whether the profile allows an attempt.
func (p *Profile) Allows(a Attempt) bool {
	allows, _ := p.Judge(a)
	return allows
}

// outsideDefault lists the operations that (deny default) does not cover. They are allowed unless a rule names them.
var outsideDefault = []string{"process-info", "nvram", "iokit-get-properties", "file-map-executable"}

// Judge is Allows, and also returns the message of the deciding rule. The last rule that matches decides, except that
// a rule which names the operation beats one with a wildcard, wherever it stands.
func (p *Profile) Judge(a Attempt) (allows bool, message string) {
	names := []string{a.Operation}
	for end := len(a.Operation); end > 0; end-- {
		names = append(names, a.Operation[:end]+"*")
	}
	if !slices.ContainsFunc(outsideDefault, func(name string) bool { return strings.HasPrefix(a.Operation, name) }) {
		names = append(names, "default")
	}
	for _, name := range names {
		for _, r := range slices.Backward(p.rules) {
			if slices.Contains(r.operations, name) && (len(r.filters) == 0 || anyMatches(r.filters, a)) {
				return r.allows, r.message
			}
		}
	}
	return true, ""
}

func anyMatches(filters []filter, a Attempt) bool {
	return slices.ContainsFunc(filters, func(f filter) bool { return f(a) })
}

// A compiler turns forms into filters. It maps the profile's parameters to their values.
type compiler map[string]string

// text evaluates a string or a (param "NAME").
func (c compiler) text(f form) (string, error) {
	if f.head() == "param" {
		if value, isSet := c[f.items[1].text]; isSet {
			return value, nil
		}
	}
	if !f.isString {
		return "", fmt.Errorf("%s %s is no string", f.text, f.head())
	}
	return f.text, nil
}

func (c compiler) filter(f form) (filter, error) {
	if len(f.items) < 2 {
		return nil, fmt.Errorf("%s needs an argument", f.head())
	}
	arguments := f.items[1:]
	switch f.head() {
	// require-not is left out on purpose: it is reported to have no effect on a port, so no profile may rely on it.
	case "require-all", "require-any":
		return c.combination(f.head(), arguments)
	case "local", "remote":
		return c.address(f.head(), arguments)
	case "target":
		return func(a Attempt) bool { return a.IsOwn && arguments[0].text == "same-sandbox" }, nil
	case "socket-domain", "ioctl-command", "fcntl-command":
		// Some versions of macOS do not define this name, so a profile must give its number.
		if arguments[0].text == "TIOCSTI" {
			return nil, fmt.Errorf("unbound variable: %s", arguments[0].text)
		}
		return func(a Attempt) bool {
			return slices.ContainsFunc(arguments, func(f form) bool { return f.text == a.Name })
		}, nil
	}
	text, err := c.text(arguments[0])
	if err != nil {
		return nil, err
	}
	switch f.head() {
	case "literal":
		return func(a Attempt) bool { return strings.EqualFold(a.Path, text) }, nil
	case "subpath":
		return func(a Attempt) bool {
			isBeneath := text == "/" && a.Path != "" ||
				strings.HasPrefix(strings.ToLower(a.Path), strings.ToLower(text)+"/")
			// A subpath does not match the creation of that path itself.
			return isBeneath || strings.EqualFold(a.Path, text) && a.Operation != "file-write-create"
		}, nil
	case "regex", "sysctl-name-regex":
		pattern, err := regexp.Compile(text)
		return func(a Attempt) bool { return pattern.MatchString(a.Path) || pattern.MatchString(a.Name) }, err
	case "global-name", "sysctl-name":
		return func(a Attempt) bool { return a.Name == text }, nil
	case "sysctl-name-prefix":
		return func(a Attempt) bool { return strings.HasPrefix(a.Name, text) }, nil
	case "extension":
		return func(a Attempt) bool { return a.IsOwn && text == "com.apple.sandbox.pty" }, nil
	}
	return nil, fmt.Errorf("unbound variable: %s", f.head())
}

func (c compiler) combination(kind string, arguments []form) (filter, error) {
	parts := make([]filter, len(arguments))
	for i, argument := range arguments {
		var err error
		if parts[i], err = c.filter(argument); err != nil {
			return nil, err
		}
	}
	return func(a Attempt) bool {
		if kind == "require-any" {
			return anyMatches(parts, a)
		}
		return !slices.ContainsFunc(parts, func(f filter) bool { return !f(a) })
	}, nil
}

// address compiles a filter on a socket's address. side is "local" or "remote".
func (c compiler) address(side string, arguments []form) (filter, error) {
	protocol := arguments[0].text
	if protocol == "unix-socket" {
		return c.filter(arguments[1])
	}
	host, port, _ := strings.Cut(arguments[1].text, ":")
	if host != "localhost" && host != "*" {
		return nil, fmt.Errorf("host must be * or localhost, not %q", host)
	}
	return func(a Attempt) bool {
		if a.Protocol == "" || protocol != "ip" && protocol != a.Protocol {
			return false
		}
		// A filter on the local address matches every outgoing connection, wherever that leads.
		if side == "local" && a.Operation == "network-outbound" {
			return true
		}
		return (host == "*" || host == a.Host) && (port == "*" || port == strconv.Itoa(a.Port))
	}, nil
}
