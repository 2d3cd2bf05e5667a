package sbpl

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An Attempt is an operation, and those of its particulars that apply.
type Attempt struct {
	Operation string
	// Path is a file's or a Unix socket's, with no symlink in it.
	Path string
	// Protocol is tcp or udp, and Host is localhost for any address of the machine's.
	Protocol, Host string
	Port           int
	// Name is a service's, a sysctl's, a socket domain's or a command's number.
	Name string
	// IsOwn says that the process or the terminal is the sandbox's.
	IsOwn bool
}

type filter func(Attempt) bool

// Allows gives the verdict.
func (p *Profile) Allows(a Attempt) bool {
	allows, _ := p.Judge(a)
	return allows
}

// Judge also returns the message of the rule. The last that matches wins, but any that names the operation comes before a wildcard.
func (p *Profile) Judge(a Attempt) (allows bool, message string) {
	names := []string{a.Operation}
	for end := len(a.Operation); end > 0; end-- {
		names = append(names, a.Operation[:end]+"*")
	}
	isMissed := slices.ContainsFunc([]string{"process-info", "nvram", "iokit-get-properties", "file-map-executable"},
		func(name string) bool { return strings.HasPrefix(a.Operation, name) })
	if !isMissed {
		names = append(names, "default")
	}
	for _, name := range names {
		for _, r := range slices.Backward(p.rules) {
			if slices.Contains(r.operations, name) && (len(r.filters) == 0 || slices.ContainsFunc(r.filters, func(f filter) bool { return f(a) })) {
				return r.allows, r.message
			}
		}
	}
	return true, ""
}

// A compiler has the parameters.
type compiler map[string]string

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
	case "require-all", "require-any": // not require-not, which is reported to do nothing for a port
		return c.combination(f.head(), arguments)
	case "local", "remote":
		return c.address(f.head(), arguments)
	case "target":
		return func(a Attempt) bool { return a.IsOwn && arguments[0].text == "same-sandbox" }, nil
	case "socket-domain", "ioctl-command", "fcntl-command":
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
			isBeneath := text == "/" && a.Path != "" || strings.HasPrefix(strings.ToLower(a.Path), strings.ToLower(text)+"/")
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
		has := func(want bool) bool { return slices.ContainsFunc(parts, func(f filter) bool { return f(a) == want }) }
		return map[string]bool{"require-all": !has(false), "require-any": has(true)}[kind]
	}, nil
}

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
		return side == "local" && a.Operation == "network-outbound" || (host == "*" || host == a.Host) && (port == "*" || port == strconv.Itoa(a.Port))
	}, nil
}
