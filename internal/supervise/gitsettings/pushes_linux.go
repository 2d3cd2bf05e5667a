package gitsettings

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/held"
	"cordon/internal/base/hostfs"
)

// A push sends the user's commits, with the user's credentials, to an address in the config. So a command must not
// choose one that it could not send them to itself.
//
// A command may add a remote with any address, as long as no push would go there unless the user names it. Such an
// address is remembered as added, or the command could pass it off as the user's in a second step. The user's own
// remotes are remembered too, or the command could remove them and then add a "first" one.

// givesAddress reports whether a setting is one of a remote's addresses.
func givesAddress(e gitrepo.Entry) bool {
	return e.Section == "remote" && (e.Name == "url" || e.Name == "pushurl")
}

// choosesRemote reports whether a setting's value is the name or the address of a remote that is pushed to by default.
func choosesRemote(e gitrepo.Entry) bool {
	return e.Key() == "remote.pushdefault" || e.Section == "branch" && (e.Name == "remote" || e.Name == "pushremote")
}

// routes are the settings that say where a push goes.
type routes struct {
	// addresses has those of each remote.
	addresses map[string][]string
	// chosen has the names and addresses that a push may go to by default.
	chosen map[string]bool
}

func routesOf(all ...gitrepo.Values) routes {
	r := routes{addresses: map[string][]string{}, chosen: map[string]bool{}}
	for _, values := range all {
		for key, list := range values {
			e := gitrepo.EntryOf(key)
			for _, value := range list {
				if givesAddress(e) {
					r.addresses[e.Subsection] = append(r.addresses[e.Subsection], value)
				} else if choosesRemote(e) {
					r.chosen[value] = true
				}
			}
		}
	}
	return r
}

// resolve returns the addresses that a chosen remote stands for.
func (r routes) resolve(remote string) []string {
	if addresses := r.addresses[remote]; len(addresses) > 0 {
		return addresses
	}
	return []string{remote}
}

// pushes judges the routes in one change.
type pushes struct {
	*change
	commonDir string
	// others has the settings from the other files that apply, and before the routes of the host's.
	others gitrepo.Values
	before routes
	// facts has what is remembered, and news the part of it that is not stored yet.
	facts map[held.Fact]bool
	news  []held.Fact
}

// holdRedirections holds the edits that would send a push elsewhere. It returns the facts that must be remembered if
// the other edits are made.
func (c *change) holdRedirections() (news []held.Fact, err error) {
	p := pushes{change: c, commonDir: gitrepo.CommonDirOf(filepath.Dir(c.path))}
	changesAddress := len(c.keys(givesAddress)) > 0
	if !changesAddress && len(c.keys(choosesRemote)) == 0 || c.IsNew(p.commonDir) {
		return nil, nil
	}
	if p.facts, err = held.Of(c.Spec).Facts(p.commonDir); err != nil {
		return nil, err
	}
	p.others = p.readOthers()
	p.before = routesOf(p.others, c.before)
	p.learnUsersRemotes()
	if len(p.facts) == 0 {
		return nil, nil // This is the repository's first remote.
	}
	p.holdAddresses()
	p.holdChoices()
	for _, key := range c.keys(givesAddress) {
		for _, text := range c.edits[key] {
			if p.isForeign(text) {
				p.learn(held.AddedAddress.Of(parseAddress(text).identity))
			}
		}
	}
	if !changesAddress && len(p.before.addresses) > 0 {
		return nil, nil // The config itself still has the user's remotes.
	}
	return p.news, nil
}

func (p *pushes) readOthers() gitrepo.Values {
	entries := p.read(append(p.usersFiles(), p.commonDir+"/config", p.path), p.path)
	// A worktree's own config can choose a remote of the common one.
	own := hostfs.Glob(p.commonDir, "config.worktree", gitrepo.WorktreesDir+"/*/config.worktree")
	for _, e := range p.read(own, p.path) {
		if choosesRemote(e) {
			entries = append(entries, e)
		}
	}
	return gitrepo.ValuesOf(entries)
}

func (p *pushes) learn(fact held.Fact) {
	if !p.facts[fact] {
		p.facts[fact] = true
		p.news = append(p.news, fact)
	}
}

// learnUsersRemotes takes those that no command has added, and those that the user has let pushes go to.
func (p *pushes) learnUsersRemotes() {
	for name, addresses := range p.before.addresses {
		for _, text := range addresses {
			identity := parseAddress(text).identity
			if p.isDefault(name) || !p.facts[held.AddedAddress.Of(identity)] {
				p.learn(held.HadAddress.Of(identity))
				p.learn(held.HadName.Of(name))
			}
		}
	}
	for remote := range p.before.chosen {
		isAddress := len(p.before.addresses[remote]) == 0 && strings.ContainsAny(remote, ":/")
		if isAddress {
			p.learn(held.HadAddress.Of(parseAddress(remote).identity))
		}
	}
}

func (p *pushes) isDefault(name string) bool { return name == "origin" || p.before.chosen[name] }

// holdAddresses holds a foreign address for a remote that the user pushes to, by default or by its name.
func (p *pushes) holdAddresses() {
	isCommon := filepath.Base(p.path) == "config"
	for _, key := range p.keys(givesAddress) {
		name := gitrepo.EntryOf(key).Subsection
		isInUse := p.isDefault(name) || p.facts[held.HadName.Of(name)] || !isCommon
		if isInUse && slices.ContainsFunc(p.edits[key], p.isForeign) {
			p.hold(key, Redirects)
		}
	}
	p.holdWholeRemotes()

	// git pushes to a repository's only remote, whatever its name.
	remotes := slices.Collect(maps.Values(routesOf(p.afterOnHost()).addresses))
	isSafe := func(addresses []string) bool { return !slices.ContainsFunc(addresses, p.isForeign) }
	if isCommon && len(remotes) > 0 && !slices.ContainsFunc(remotes, isSafe) {
		for _, key := range p.keys(givesAddress) {
			p.hold(key, Redirects)
		}
		p.holdWholeRemotes()
	}
}

// holdChoices holds an upstream or a default for pushes that leads to a foreign address.
func (p *pushes) holdChoices() {
	after := routesOf(p.others, p.afterOnHost())
	isForeign := map[string]bool{}
	for remote := range after.chosen {
		isForeign[remote] = slices.ContainsFunc(after.resolve(remote), p.isForeign)
	}
	for _, key := range p.keys(choosesRemote) {
		if slices.ContainsFunc(p.edits[key], func(remote string) bool { return isForeign[remote] }) {
			p.hold(key, Redirects)
		}
	}
}

// isForeign reports whether an address is neither the user's, nor at a host that the command can reach anyway. A path
// in a writable directory is foreign too, since the command can make it a symlink to any repository on this machine.
func (p *pushes) isForeign(text string) bool {
	a := parseAddress(text)
	switch {
	case p.facts[held.HadAddress.Of(a.identity)]:
		return false
	case text == ".":
		return p.isRewritten(text) // This is the repository itself, as for a branch that tracks a local one.
	}
	return !p.canReach(a)
}

// isRewritten reports whether a url.*.insteadOf turns what looks like a path into another address.
func (p *pushes) isRewritten(text string) bool {
	for _, values := range []gitrepo.Values{p.others, p.change.before} {
		for key, prefixes := range values {
			isPrefix := func(prefix string) bool { return strings.HasPrefix(text, prefix) }
			if strings.HasPrefix(key, "url.") && slices.ContainsFunc(prefixes, isPrefix) {
				return true
			}
		}
	}
	return false
}
