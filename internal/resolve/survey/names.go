package survey

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"cordon/internal/base/glob"
)

// A role is a set of the lists of a Request.
type role uint8

const (
	roleReport role = 1 << iota
	roleSkip
	roleShallow
)

// patterns are those of a Request, arranged so that a name is compared with few of them.
type patterns struct {
	exact map[string]role
	// A wildcard is filed under its last byte if that is fixed, or else under its first byte if that is.
	byLast, byFirst [256][]*wildcard
	others          []*wildcard
	skipPaths       []string
}

type wildcard struct {
	pattern string
	// Every name that matches starts with prefix, contains infix and ends with suffix. These are quick to rule out.
	prefix, infix, suffix string
	role                  role
}

func compile(request Request) (*patterns, error) {
	p := &patterns{exact: make(map[string]role, len(request.Names)+len(request.Skip))}
	lists := map[role][]string{roleReport: request.Names, roleSkip: request.Skip, roleShallow: request.Shallow}
	for role, list := range lists {
		for _, pattern := range list {
			if err := p.add(pattern, role); err != nil {
				return nil, fmt.Errorf("%w: %q", err, pattern)
			}
		}
	}
	for _, pattern := range request.SkipPaths {
		p.skipPaths = append(p.skipPaths, path.Clean(pattern))
	}
	return p, nil
}

func (p *patterns) add(pattern string, role role) error {
	const special = `*?[]\`
	first := strings.IndexAny(pattern, special)
	if first < 0 {
		p.exact[pattern] |= role
		return nil
	}
	if _, err := path.Match(pattern, ""); err != nil {
		return err
	}
	last := strings.LastIndexAny(pattern, special)
	w := &wildcard{pattern: pattern, prefix: pattern[:first], suffix: pattern[last+1:], role: role}
	w.infix = strings.TrimLeft(pattern[first:], "*?")
	w.infix = w.infix[:max(0, strings.IndexAny(w.infix, special))]
	switch {
	case w.suffix != "":
		p.byLast[pattern[len(pattern)-1]] = append(p.byLast[pattern[len(pattern)-1]], w)
	case w.prefix != "":
		p.byFirst[pattern[0]] = append(p.byFirst[pattern[0]], w)
	default:
		p.others = append(p.others, w)
	}
	return nil
}

// rolesOf returns the lists that have a pattern for name, which is not empty.
func (p *patterns) rolesOf(name string) role {
	return p.exact[name] | rolesAmong(p.byLast[name[len(name)-1]], name) | rolesAmong(p.byFirst[name[0]], name) |
		rolesAmong(p.others, name)
}

func rolesAmong(wildcards []*wildcard, name string) (roles role) {
	for _, w := range wildcards {
		hasEnds := strings.HasSuffix(name, w.suffix) && strings.HasPrefix(name, w.prefix)
		if !hasEnds || !strings.Contains(name, w.infix) {
			continue
		}
		if matches, _ := path.Match(w.pattern, name); matches { // add has checked the syntax.
			roles |= w.role
		}
	}
	return roles
}

func (p *patterns) skipsPath(relativePath string) bool {
	return slices.ContainsFunc(p.skipPaths, func(pattern string) bool { return glob.MatchPath(pattern, relativePath) })
}
