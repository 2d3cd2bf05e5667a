package gitsettings

import (
	"net/url"
	"strings"

	"cordon/internal/base/policy"
)

// An address is the URL of a remote. It has neither a path nor a host if git might read it otherwise than cordon does.
type address struct {
	// path is set for a repository on this machine, and may be relative.
	path string
	// host may end in a port.
	host            string
	defaultPort     uint16
	isWeb, hasLogin bool
	// identity is the same for two spellings of an address, and for two credentials.
	identity string
}

func parseAddress(text string) address {
	const sshPort, gitPort = 22, 9418
	a := address{identity: withoutSuffix(text)}
	beforeColon, _, hasColon := strings.Cut(text, ":")
	switch {
	case strings.HasPrefix(text, "file:///") && !strings.Contains(text, "%"): // git decodes %-escapes.
		a.path = strings.TrimPrefix(text, "file://")
	case strings.Contains(text, "://"):
		parsed, err := url.Parse(text)
		if err != nil {
			return a
		}
		a.host, a.hasLogin, a.isWeb = parsed.Host, parsed.User != nil, parsed.Scheme == "http" || parsed.Scheme == "https"
		a.defaultPort = map[string]uint16{
			"http": policy.PortHTTP, "https": policy.PortHTTPS, "git": gitPort,
			"ssh": sshPort, "git+ssh": sshPort, "ssh+git": sshPort,
		}[parsed.Scheme]
		_, rest, _ := strings.Cut(text, "://")
		authority, _, _ := strings.Cut(rest, "/")
		// For ssh, git takes ? and # as parts of the host, and looks for brackets anywhere.
		isAmbiguous := strings.ContainsAny(authority, `?#\`) || strings.Count(authority, "@") > 1
		switch {
		case isAmbiguous || a.defaultPort == 0 || !a.isWeb && (strings.Contains(text, "%") || strings.Contains(text, "@[")):
			a.host = ""
		case a.isWeb:
			a.identity = withoutSuffix(parsed.Scheme + "://" + strings.ToLower(parsed.Host) + parsed.EscapedPath())
		}
	case hasColon && !strings.Contains(beforeColon, "/"):
		if !strings.Contains(text, "[") {
			a.host, a.defaultPort = beforeColon[strings.LastIndexByte(beforeColon, '@')+1:], sshPort
		}
	case !strings.HasPrefix(text, "~"):
		a.path = text
	}
	return a
}

// withoutSuffix drops the endings that git and the servers take for optional.
func withoutSuffix(text string) string {
	return strings.TrimSuffix(strings.TrimRight(text, "/"), ".git")
}
