package describe

import (
	"cmp"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/explain/recorder"
	"cordon/internal/resolve/config"
)

// Verdicts writes what a command could do with each of the words, which are paths, hosts or URLs.
func Verdicts(w io.Writer, view *policy.View, words []string) error {
	d := &description{view: view}
	for _, word := range words {
		d.pathOrHost(word)
	}
	return d.Print(w)
}

// pathOrHost takes a word that could be either, such as "main.rs", for a path, and says how to ask about the host.
func (d *description) pathOrHost(word string) {
	to, err := parseDestination(word)
	if err != nil || exists(word) {
		d.path(word)
		return
	}
	if d.isSurelyHost(word, to) {
		d.host(to)
		return
	}
	d.path(word)
	if strings.Contains(word, ".") {
		d.Row("", "note", "there is no such file; for a host of this name, write "+word+":443")
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// parseDestination reads HOST, HOST:PORT or a URL. The port is 0 if the word does not imply one.
func parseDestination(word string) (policy.Destination, error) {
	parsed, err := url.Parse(word)
	if err != nil || !strings.Contains(word, "://") {
		return policy.ParseDestination(word, 0)
	}
	usualPorts := map[string]uint16{"http": policy.PortHTTP, "https": policy.PortHTTPS, "ssh": 22}
	return policy.ParseDestination(parsed.Host, usualPorts[parsed.Scheme])
}

// isSurelyHost reports whether a word that names no file has a port, is named by a rule, or ends as only hosts do.
func (d *description) isSurelyHost(word string, to policy.Destination) bool {
	verdict := d.view.Network.Decide(to)
	switch {
	case strings.Contains(word, ":"), verdict.Exact, verdict.Objection == policy.Denied:
		return true
	case verdict.Allowed() && strings.Count(word, ".") > 1:
		return true // The rule "*" allows "main.rs" too, so one dot is not enough.
	}
	return strings.Contains(word, ".") && recorder.LoadHints(d.view).SurelyHost(to.Host)
}

// path says whether the host's file is hidden, read-only, held or writable, and by which rule.
func (d *description) path(path string) {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		path = d.view.Home + "/" + rest
	}
	resolved, rule := d.view.Explain(path)

	var remark string
	if protection, isProtected := d.view.Protection(resolved); isProtected {
		if protection.Path != rule.Path && !hostfs.Exists(protection.Path) {
			remark = "it does not exist, and the command may not create it"
		}
		rule = protection
	} else if guarded, isGuarded := d.ruleOfRepository(resolved, rule); isGuarded {
		rule = guarded
	}
	if d.isHeld(rule) {
		remark = "the command sees its own changes, and the host gets them after: cordon allow --change PATH"
	}
	if rule.GitConfig && d.view.Tier.Traits().System == policy.Linux {
		remark = "git can still change harmless settings in it"
		if d.isHeld(rule) {
			remark = "harmless settings change at once, and any other waits for: cordon allow --change PATH"
		}
	}
	if rule.Masking != nil {
		d.maskedFile(resolved, rule, remark)
		return
	}
	access, accessRemark := d.simplify(rule, resolved)
	if accessRemark != "" {
		remark = accessRemark
	}

	d.Row(d.short(resolved) + ": " + d.wordFor(rule, access))
	d.Row("", "rule", withOrigin(d.short(rule.Path), rule.Origin))
	if remark != "" {
		d.Row("", "note", remark)
	}
}

// ruleOfRepository returns what the guard does about the hooks and the config of a repository that has no rules, such
// as one in a granted folder. outer is the policy's rule for path.
func (d *description) ruleOfRepository(path string, outer policy.Rule) (rule policy.Rule, isGuarded bool) {
	seesChanges := d.view.Tier.Traits().System == policy.Linux && d.view.Watch >= policy.WatchFull
	if outer.Access != policy.Writable || !seesChanges || d.view.Review {
		return policy.Rule{}, false
	}
	entry := gitrepo.ObeyedEntry(path, outer.Path, func(marker string) bool {
		// The guard takes a directory named .git for a repository before it is complete.
		return filepath.Base(filepath.Dir(marker)) == gitrepo.DotGit || exists(marker)
	})
	name := filepath.Base(entry)
	isSample := name == gitrepo.HooksDir && filepath.Dir(path) == entry && !gitrepo.IsHookName(filepath.Base(path))
	if entry == "" || isSample {
		return policy.Rule{}, false
	}
	return policy.Rule{
		Path: entry, Access: policy.ReadOnly, GitConfig: gitrepo.IsConfigName(name),
		Holds:  d.view.HoldsChanges && name != gitrepo.CommonDirFile,
		Origin: policy.Origin{Source: "a repository's hooks and config"},
	}, true
}

// wordFor returns "held" for a path whose changes wait for the user, and else the name of its access.
func (d *description) wordFor(rule policy.Rule, access policy.Access) string {
	if d.isHeld(rule) {
		return "held"
	}
	return access.String()
}

func (d *description) isHeld(rule policy.Rule) bool { return rule.Holds && d.view.HasMounts }

// maskedFile names every hidden key, and no value.
func (d *description) maskedFile(path string, rule policy.Rule, remark string) {
	d.Row(d.short(path) + ": " + masked)
	d.Row("", "rule", withOrigin(d.short(rule.Path), rule.Origin))
	d.Row("", "hides", hiddenIn(rule, func(keys []string) string { return strings.Join(keys, ", ") }))
	d.Row("", "note", cmp.Or(remark, "the command reads a copy with placeholders, and cannot change the file"))
}

// simplify reduces a rule's access to hidden, read-only or writable. The remark says what that leaves out.
func (d *description) simplify(rule policy.Rule, path string) (access policy.Access, remark string) {
	switch rule.Access {
	case policy.ReadOnly, policy.Writable:
		if slices.Contains(d.view.Unmovable, path) {
			return rule.Access, "it cannot be renamed or removed"
		}
		return rule.Access, ""
	case policy.Device:
		return policy.Writable, "a device"
	case policy.Socket:
		return policy.ReadOnly, "a socket that the command can connect to"
	case policy.Processes, policy.Terminals:
		return policy.Hidden, "the command has a private folder there"
	case policy.Private:
		return policy.Hidden, "the command has a private folder there, " + d.howLongKept(rule.Lifetime)
	case policy.Cached:
		return policy.ReadOnly, "a cache: the command can write to a layer over it, " + d.howLongKept(policy.ForSession)
	case policy.Replaced:
		return policy.ReadOnly, "the command reads an adapted copy"
	case policy.Hidden:
		if rule.Found && !rule.IsDir {
			return policy.Hidden, "a secret file, which cannot be opened unless --read or fs.read names it"
		}
	}
	return policy.Hidden, ""
}

func (d *description) howLongKept(lifetime policy.Lifetime) string {
	switch {
	case d.view.Session.Ephemeral || lifetime == policy.ForRun:
		return "discarded after the run"
	case lifetime == policy.UntilReboot:
		return "kept in the session until a reboot"
	}
	return "kept in the session"
}

// host says whether the command may connect to a host. It makes no DNS query, so for a name the answer is conditional.
func (d *description) host(to policy.Destination) {
	network := &d.view.Network
	if to.Name() == "localhost" {
		to.Host = policy.HostAt(policy.Loopbacks()[0])
	}
	allowedPorts := network.Ports(to.Host)
	asked := to
	if to.Port == 0 {
		asked.Port = policy.PortHTTPS
		if len(allowedPorts) > 0 {
			asked.Port = allowedPorts[0]
		}
	}

	verdict := network.Decide(asked)
	switch {
	case !verdict.Allowed():
		d.Row(to.String() + ": refused")
	case to.Port == 0:
		d.Row(to.String() + ": allowed on port " + joinPorts(allowedPorts))
	default:
		d.Row(to.String() + ": allowed")
	}
	d.Row("", "rule", verdict.Origin.String())
	if remark := d.hostRemark(asked); remark != "" {
		d.Row("", "note", remark)
	}
	for _, credential := range network.Credentials {
		if verdict.Allowed() && credential.IsFor(to) {
			d.Row("", "credential", withOrigin(credential.String(), credential.Origin))
		}
	}
}

func (d *description) hostRemark(to policy.Destination) string {
	verdict := d.view.Network.Decide(to)
	switch {
	case verdict.Objection == policy.LinkLocalAddress:
		return "a link-local or special address is reached only if it is listed itself"
	case verdict.Objection == policy.Denied:
		return "" // No flag overrules net.deny.
	case !verdict.Allowed() && d.view.TakesGrants:
		return "allow it with: " + config.AllowCommand(&d.view.Spec) + " " +
			config.StoredFlag(policy.GrantFor(to), d.view.Home)
	case !verdict.Allowed():
		return "allow it with " + config.FlagFor(policy.GrantFor(to), d.view)
	case to.Name() == "":
		return ""
	case verdict.Exact:
		return "unless it leads to an address that is denied, or to an unlisted one on loopback or link-local"
	}
	return "unless it leads to an address that is denied, or to an unlisted one that is not public"
}

func joinPorts(ports []uint16) string {
	numbers := make([]string, len(ports))
	for i, port := range ports {
		numbers[i] = strconv.Itoa(int(port))
	}
	return strings.Join(numbers, ", ")
}
