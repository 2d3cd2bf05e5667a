package loader

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/config"
)

// addCredential finds the source of an entry, and keeps that from the command.
func (r *resolver) addCredential(c policy.Credential, l *layer) (err error) {
	switch from := &c.From; {
	case from.Variable != "":
		if from.Value = strings.TrimSpace(r.Env[from.Variable]); from.Value == "" {
			return policy.Mistake(c.Origin, fmt.Sprintf("the credential %s comes from $%s, which is not set", c.Env, from.Variable), "set the variable, or remove the entry")
		}
	case from.File != "":
		from.File, err = r.hideSource(config.Entry{Value: from.File, Origin: c.Origin}, l)
	default:
		if from.Command, err = r.outside(from.Command.Argv); err != nil {
			return policy.Mistake(c.Origin, fmt.Sprintf("the credential %s: %v", c.Env, err), "name a program that is installed outside your projects")
		}
	}
	all := &r.spec.Network.Credentials
	c.Placeholder = "cordon_" + rand.Text()
	if i := slices.IndexFunc(*all, func(other policy.Credential) bool { return other.Env == c.Env }); i >= 0 {
		c.Placeholder = (*all)[i].Placeholder
	}
	*all = append(*all, c)
	return err
}

// hideSources applies what the entries of a file that only narrows take away.
func (r *resolver) hideSources(l *layer) error {
	for _, c := range l.Credentials {
		if c.From.File == "" {
			continue
		}
		if err := r.claimEntry(l, config.Entry{Value: c.From.File, Origin: c.Origin}, claim{Rule: policy.Rule{Access: policy.Hidden, Secret: true}, rank: l.rank}); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) hideSource(e config.Entry, l *layer) (string, error) {
	path, err := r.Expand(e.Value, l.Syntax)
	if err != nil {
		return "", policy.Mistake(e.Origin, fmt.Sprintf("%q: %v", e.Value, err), "write the file's path")
	}
	at := r.Resolve(hostfs.Absolute(l.Dir, strings.ReplaceAll(path, config.Wildcard, "*")))
	planted := slices.IndexFunc(at.Links, func(link hostfs.Link) bool { return r.exposedTree(link.Path) != "" })
	switch {
	case at.Err != nil:
		return "", policy.Mistake(e.Origin, "cannot read the credential in "+r.Short(at.Path)+": "+hostfs.Cause(at.Err), r.hintForMissing(at, e))
	case !at.Is(unix.S_IFREG):
		return "", policy.Mistake(e.Origin, r.Short(at.Path)+" is not a plain file", "name the file that holds the value and nothing else")
	case planted >= 0:
		return "", policy.Mistake(e.Origin, r.Short(at.Links[planted].Path)+" is a symlink in a folder that confined commands can write",
			"if you mean "+r.Short(at.Path)+", name that")
	}
	r.narrow(at, claim{Rule: policy.Rule{Secret: true}, rank: rankOwn}, e.Origin)
	return at.Path, nil
}

// giveStandIns puts each stand-in in its variable, and wherever else the environment has the real value.
func (r *resolver) giveStandIns() {
	const shortest = 8 // a shorter one may be there by chance
	for _, c := range r.spec.Network.Credentials {
		for i := range r.spec.Env {
			if v := &r.spec.Env[i]; v.Name == c.From.Variable || len(c.From.Value) >= shortest {
				v.Value = strings.ReplaceAll(v.Value, c.From.Value, c.Placeholder)
			}
		}
		r.spec.SetVariable(policy.Variable{Name: c.Env, Value: c.Placeholder, Origin: c.Origin})
	}
}
