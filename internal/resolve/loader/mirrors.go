package loader

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/secret"
	"cordon/internal/resolve/config"
)

// askTime is how long a tool may take to say where its packages come from.
const askTime = 10 * time.Second

// A mirror is what one of the user's tools says of where its packages come from.
type mirror struct {
	// variable would tell the confined tool the same. It is empty for a file of settings.
	variable, text string
}

// findMirrors asks the tools of the project's toolchains. It does so outside the
// project, whose own settings could name any host.
func (r *resolver) findMirrors(s *Survey) {
	var found []*mirror
	var asking sync.WaitGroup
	ctx, cancel := context.WithTimeout(context.Background(), askTime)
	defer cancel()
	for _, toolchain := range s.Toolchains {
		for _, e := range r.builtin.entries[toolchain+".mirror_commands"] {
			variable, line, _ := strings.Cut(e.value, ": ")
			m := &mirror{variable, r.env[variable]}
			if found = append(found, m); line == "" || m.text != "" {
				continue
			}
			// A tool that is missing, or fails, names none.
			if command, err := r.outside(strings.Fields(line)); err == nil {
				asking.Go(func() { m.text, _ = command.Output(ctx) })
			}
		}
		r.eachBuiltin(toolchain+".mirror_files", func(at hostfs.Location, _ entry) {
			if text, err := hostfs.Read(at.Path, maxFileSize); err == nil && !r.commandsCanChange(at.Path) {
				settings := regexp.MustCompile(`(?s)<!--.*?-->`).ReplaceAllString(text, "")
				urls := regexp.MustCompile(`(?m)<url>[^<]*|^\s*(?:registry|index|url|index-url)\s*=.*`).FindAllString(settings, 100)
				found = append(found, &mirror{text: strings.Join(urls, " ")})
			}
		})
	}
	asking.Wait()

	for _, m := range found {
		value, isPlain := strings.TrimSpace(m.text), false
		for _, text := range regexp.MustCompile(`https?://[^\s"'<>,|]+`).FindAllString(value, 100) {
			at, err := url.Parse(text)
			if err != nil {
				continue
			}
			if to, err := policy.ParseDestination(at.Host, policy.PortHTTPS); err == nil && !policy.IsLinkLocal(to.Addr()) {
				if to.Name() == "localhost" {
					to.Host = policy.HostAt(policy.Loopbacks()[0])
				}
				if grant := policy.GrantFor(to); !slices.Contains(s.Mirrors, grant) {
					s.Mirrors = append(s.Mirrors, grant)
				}
				isPlain = !strings.ContainsAny(value, "@?") && !secret.IsValue(value) && !slices.ContainsFunc(strings.Split(at.Path, "/"), looksRandom)
			}
		}
		// The tool's own file of settings is hidden, for its passwords.
		if isPlain && m.variable != "" && !slices.ContainsFunc(s.told, func(other mirror) bool { return other.variable == m.variable }) {
			s.told = append(s.told, mirror{m.variable, value})
		}
	}
}

// looksRandom recognises the token that some services put in a URL's path.
func looksRandom(word string) bool {
	const shortest = 16
	return len(word) >= shortest && strings.ContainsAny(word, "0123456789")
}

// toldMirrors returns the lines under [env] that lead each tool to its mirror.
func (s *Survey) toldMirrors() string {
	var out strings.Builder
	for _, m := range s.told {
		text, _ := config.TOMLFor(policy.Grant{Key: policy.GrantEnv, Value: m.text}, nil)
		out.WriteString("# set." + m.variable + " = " + text + "\n")
	}
	if out.Len() == 0 {
		return ""
	}
	return "# Where your tools get packages. Their own settings are hidden from commands.\n" + out.String()
}

// networkTable offers the mirrors.
func (s *Survey) networkTable() string {
	values := map[policy.GrantKey][]string{}
	for _, grant := range s.Mirrors {
		text, _ := config.TOMLFor(grant, nil)
		values[grant.Key] = append(values[grant.Key], text)
	}
	if len(values) == 0 {
		return "\n[net]\n# No host can be reached unless it is named here.\n# allow = [\"api.example.com\"]\n"
	}
	table := "\n[net]\n# No host can be reached unless it is named here. Your tools get packages from these.\n"
	for _, key := range []policy.GrantKey{policy.GrantNet, policy.GrantHostPort} {
		if len(values[key]) > 0 {
			table += "# " + strings.TrimPrefix(string(key), "net.") + " = [" + strings.Join(values[key], ", ") + "]\n"
		}
	}
	return table
}
