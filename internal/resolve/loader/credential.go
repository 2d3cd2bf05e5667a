package loader

import (
	"crypto/rand"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/candidate"
	"cordon/internal/resolve/config"
)

// addCredentials applies the [[credential]] tables.
func (r *resolver) addCredentials(layers []*config.Layer) error {
	for i, l := range layers {
		for _, c := range l.Credentials {
			var err error
			if l.NarrowsOnly {
				err = r.hideIgnoredCredential(c, l, layerRank(i))
			} else {
				err = r.addCredential(c, l)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// hideIgnoredCredential is for a layer that may only narrow. Its credential is not used, but its file is still hidden.
func (r *resolver) hideIgnoredCredential(c policy.Credential, l *config.Layer, rank candidate.Rank) error {
	if c.From.File == "" {
		return nil
	}
	hidden := candidate.Candidate{Rule: policy.Rule{Secret: true}, Rank: rank}
	return r.addRestriction(l, config.Entry{Value: c.From.File, Origin: c.Origin}, r.Candidates.Hide, hidden)
}

// addCredential finds a credential's source, keeps that from the command, and chooses its placeholder token.
func (r *resolver) addCredential(c policy.Credential, l *config.Layer) error {
	switch {
	case c.From.Variable != "":
		c.From.Value = strings.TrimSpace(r.Env[c.From.Variable])
		if c.From.Value == "" {
			cause := fmt.Sprintf("the credential %s comes from $%s, which is not set", c.Env, c.From.Variable)
			return policy.Mistake(c.Origin, cause, "set the variable, or remove the entry")
		}
	case c.From.File != "":
		at, err := r.findCredentialFile(c.From.File, c.Origin, l)
		if err != nil {
			return err
		}
		r.HideSecret(at, candidate.RankReserved, c.Origin)
		c.From.File = at.Path
	default:
		command, err := r.Unconfined(c.From.Command.Argv)
		if err != nil {
			return policy.Mistake(c.Origin, fmt.Sprintf("the credential %s: %v", c.Env, err),
				"name a program that is installed outside your projects")
		}
		c.From.Command = command
	}
	c.Placeholder = r.placeholderFor(c.Env)
	r.Spec.Network.Credentials = append(r.Spec.Network.Credentials, c)
	return nil
}

// placeholderFor returns the token that goes into a variable. Credentials for the same variable have to share one.
func (r *resolver) placeholderFor(variable string) string {
	for _, other := range r.Spec.Network.Credentials {
		if other.Env == variable {
			return other.Placeholder
		}
	}
	return mask.TokenPrefix + rand.Text()
}

func (r *resolver) findCredentialFile(written string, origin policy.Origin, l *config.Layer) (hostfs.Location, error) {
	at, err := r.resolveSinglePath(l.Dir, written, l.Syntax)
	switch {
	case err != nil:
		return at, policy.Mistake(origin, fmt.Sprintf("%q: %v", written, err), "write the file's path")
	case at.Err != nil:
		return at, policy.Mistake(origin, "cannot read the credential in "+r.Short(at.Path)+": "+hostfs.Cause(at.Err),
			r.hintForMissing(at, written))
	case !at.Is(unix.S_IFREG):
		return at, policy.Mistake(origin, r.Short(at.Path)+" is not a plain file",
			"name the file that holds the value and nothing else")
	}
	for _, link := range at.Links {
		if r.IsExposed(link.Path) {
			return at, r.plantedLinkMistake(origin, link, at.Path)
		}
	}
	return at, nil
}

// setPlaceholders puts each placeholder token into its variable, and wherever else the environment has the real value.
func (r *resolver) setPlaceholders() {
	const shortestDistinctive = 8 // A shorter value may be part of another variable by chance.
	for _, c := range r.Spec.Network.Credentials {
		for i := range r.Spec.Env {
			v := &r.Spec.Env[i]
			if v.Name == c.From.Variable || len(c.From.Value) >= shortestDistinctive {
				v.Value = strings.ReplaceAll(v.Value, c.From.Value, c.Placeholder)
			}
		}
		r.Spec.SetVariable(policy.Variable{Name: c.Env, Value: c.Placeholder, Origin: c.Origin})
	}
}
