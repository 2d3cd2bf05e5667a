package policy

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A Credential is a secret that the supervisor adds to a command's requests.
type Credential struct {
	// Env is the variable in which the command finds StandIn.
	Env, StandIn string
	From         SecretSource
	// TTL is how long a value serves before it is fetched again. Zero is the whole run.
	TTL   time.Duration
	Hosts []HostRule
	// Methods and Paths are empty if any will do. Each of Paths is as [NormalPath] leaves it.
	Methods, Paths []string
	// Local is set if Hosts are on the host's loopback, and so need no TLS.
	Local  bool
	Origin Origin
}

// A SecretSource says where the real value is: in one of a variable, a file and a command's output.
type SecretSource struct {
	// Value is that of Variable.
	Variable, Value string
	File            string
	Command         Outside
}

func (s SecretSource) String() string {
	switch {
	case s.Variable != "":
		return "$" + s.Variable
	case s.File != "":
		return s.File
	}
	words := make([]string, len(s.Command.Argv))
	for i, arg := range s.Command.Argv {
		words[i] = ShellWord(arg)
	}
	return "the output of " + strings.Join(words, " ")
}

func (c *Credential) String() string {
	text := c.Env + " from " + c.From.String() + " for " + strings.Trim(fmt.Sprint(c.Hosts), "[]")
	if limits := slices.Concat(c.Methods, c.Paths); len(limits) > 0 {
		text += ", only " + strings.Join(limits, " ")
	}
	return text
}

// IsFor reports whether the credential may be sent to a destination.
func (c *Credential) IsFor(to Destination) bool {
	return slices.ContainsFunc(c.Hosts, func(r HostRule) bool { return r.allows(to) })
}

// Permits reports whether the credential serves a request. path is as [NormalPath] leaves it.
func (c *Credential) Permits(method, path string) bool {
	return (len(c.Methods) == 0 || slices.Contains(c.Methods, method)) &&
		(len(c.Paths) == 0 || slices.ContainsFunc(c.Paths, func(pattern string) bool { return matches(pattern, "*", path) }))
}

// Brokers reports whether the connections to a destination go through the broker.
func (n *Network) Brokers(to Destination) bool {
	return slices.ContainsFunc(n.Credentials, func(c Credential) bool { return c.IsFor(to) })
}

// AllowsAnyRequest reports whether net.allow has a destination, whatever the credentials for it permit.
func (n *Network) AllowsAnyRequest(to Destination) bool {
	return slices.ContainsFunc(n.Allow, func(r HostRule) bool { return r.allows(to) })
}

// IsCredentialHeader reports whether servers look for a credential in a header of this name.
func (n *Network) IsCredentialHeader(name string) bool {
	return n.knows("pinning.headers", name) && !n.knows("pinning.harmless_headers", name)
}

// IsCredentialParameter is IsCredentialHeader for a query.
func (n *Network) IsCredentialParameter(name string) bool { return n.knows("pinning.parameters", name) }

// IsOverride reports whether a header stands in for a request's method or path.
func (n *Network) IsOverride(name string) bool { return n.knows("pinning.overrides", name) }

// IsOverrideParameter is IsOverride for a query, where many APIs name their functions with a plain method.
func (n *Network) IsOverrideParameter(name string) bool {
	return n.IsOverride(name) && !strings.EqualFold(name, "method")
}

// knows looks a name up in a built-in list, by its letters and digits alone, as servers differ on the rest.
func (n *Network) knows(key, name string) bool {
	name = strings.Map(func(r rune) rune {
		if !isNameRune(r) || r == '_' {
			return -1
		}
		return r
	}, strings.ToLower(name))
	return slices.ContainsFunc(n.known.entries[key], func(e entry) bool { return matches(e.value, "*", name) })
}

// addCredential finds the source of an entry, and keeps that from the command.
func (r *resolver) addCredential(c Credential, l *layer) (err error) {
	switch from := &c.From; {
	case from.Variable != "":
		if from.Value = strings.TrimSpace(r.env[from.Variable]); from.Value == "" {
			return mistake(c.Origin, fmt.Sprintf("the credential %s comes from $%s, which is not set", c.Env, from.Variable), "set the variable, or remove the entry")
		}
	case from.File != "":
		from.File, err = r.hideSource(entry{from.File, c.Origin}, l)
	default:
		if from.Command, err = r.outside(from.Command.Argv); err != nil {
			return mistake(c.Origin, fmt.Sprintf("the credential %s: %v", c.Env, err), "name a program that is installed outside your projects")
		}
	}
	all := &r.spec.Network.Credentials
	c.StandIn = "cordon_" + rand.Text()
	if i := slices.IndexFunc(*all, func(other Credential) bool { return other.Env == c.Env }); i >= 0 {
		c.StandIn = (*all)[i].StandIn
	}
	*all = append(*all, c)
	return err
}

// hideSources applies what the entries of a file that only narrows take away.
func (r *resolver) hideSources(l *layer) error {
	for _, c := range l.credentials {
		if c.From.File == "" {
			continue
		}
		if err := r.claimEntry(l, entry{c.From.File, c.Origin}, claim{Rule: Rule{Access: Hidden, Secret: true}, rank: l.rank}); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) hideSource(e entry, l *layer) (string, error) {
	path, err := r.expand(e.value, l.syntax)
	if err != nil {
		return "", mistake(e.origin, fmt.Sprintf("%q: %v", e.value, err), "write the file's path")
	}
	at := r.locate(Absolute(l.dir, strings.ReplaceAll(path, wildcard, "*")))
	planted := slices.IndexFunc(at.links, func(link Link) bool { return r.exposedTree(link.Path) != "" })
	switch {
	case at.err != nil:
		return "", mistake(e.origin, "cannot read the credential in "+r.short(at.path)+": "+reason(at.err), r.hintForMissing(at, e))
	case !at.is(unix.S_IFREG):
		return "", mistake(e.origin, r.short(at.path)+" is not a plain file", "name the file that holds the value and nothing else")
	case planted >= 0:
		return "", mistake(e.origin, r.short(at.links[planted].Path)+" is a symlink in a folder that confined commands can write",
			"if you mean "+r.short(at.path)+", name that")
	}
	r.narrow(at, claim{Rule: Rule{Secret: true}, rank: rankOwn}, e.origin)
	return at.path, nil
}

// giveStandIns puts each stand-in in its variable, and wherever else the environment has the real value.
func (r *resolver) giveStandIns() {
	const shortest = 8 // a shorter one may be there by chance
	for _, c := range r.spec.Network.Credentials {
		for i := range r.spec.Env {
			if v := &r.spec.Env[i]; v.Name == c.From.Variable || len(c.From.Value) >= shortest {
				v.Value = strings.ReplaceAll(v.Value, c.From.Value, c.StandIn)
			}
		}
		r.spec.setVariable(Variable{c.Env, c.StandIn, c.Origin})
	}
}
