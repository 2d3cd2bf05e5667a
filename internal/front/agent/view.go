package agent

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/session"
)

// A view finds, from outside, the files that commands see.
type view struct {
	// spec has the rules of the full tier, which are the stricter.
	spec *policy.View
	best policy.Tier
	// layout is set once a path has led into the session, and then moved in the reduced tier.
	layout *session.Layout
	moved  *policy.Relocation
}

// A closedPath is one that the policy keeps from a tool.
type closedPath struct {
	path string
	rule policy.Rule
}

func (c *closedPath) Error() string { return c.path + " is closed" }

// place returns the real path of the host's that has what commands see at an absolute path.
func (v *view) place(path string, changes bool) (string, error) {
	if policy.OnMac() {
		if err := v.judgeAnyCase(path, changes); err != nil {
			return "", err
		}
	}
	end, rule := v.spec.Explain(path)
	isCached := rule.Access == policy.Cached && !hostfs.Exists(end)
	if rule.Access == policy.Private || isCached || hostfs.Within(hostfs.RealPath(path), v.spec.StateDir) {
		return v.placeInSession(path, changes)
	}
	return end, v.judge(path, end, rule, changes)
}

// judgeAnyCase is for a disk on which .ENV is .env. It leaves the session's folders to the rest.
func (v *view) judgeAnyCase(path string, changes bool) error {
	link := filepath.Join(hostfs.RealPath(filepath.Dir(path)), filepath.Base(path))
	for _, spelled := range []string{hostfs.RealPath(path), link} {
		// The names that git obeys are in lower case, but for HEAD.
		folded := strings.ToLower(strings.ToUpper(spelled))
		for _, each := range []string{folded, strings.ReplaceAll(folded+"/", "/head/", "/HEAD/")} {
			meant := v.spec.Respell(filepath.Clean(each))
			rule := v.spec.Decide(meant)
			if rule == v.spec.Decide(spelled) && rule.Access != policy.Writable {
				continue
			}
			if err := v.judge(meant, meant, rule, changes); err != nil {
				return err
			}
		}
	}
	return nil
}

// judge is for a path that ends among the host's own files.
func (v *view) judge(path, end string, rule policy.Rule, changes bool) error {
	switch {
	case end == os.DevNull:
	case !changes && (rule.Access == policy.ReadOnly || rule.Access == policy.Cached || rule.Access == policy.Writable || rule.Public):
	case !changes || rule.Access != policy.Writable:
		return &closedPath{end, rule}
	default:
		// A tool may replace or remove a symlink instead of following it.
		link := filepath.Join(hostfs.RealPath(filepath.Dir(path)), filepath.Base(path))
		if rule := v.spec.Decide(link); rule.Access != policy.Writable && rule.Access != policy.Private && !hostfs.Within(link, v.spec.StateDir) {
			return &closedPath{link, rule}
		}
		return errors.Join(v.judgeWritable(link), v.judgeWritable(end))
	}
	return nil
}

// judgeWritable does for a file tool what the guard does for a command.
func (v *view) judgeWritable(path string) error {
	protected := func(source string) error {
		return &closedPath{path, policy.Rule{Path: v.spec.Workspace, Access: policy.ReadOnly, Origin: policy.Origin{Source: source}}}
	}
	switch at := slices.IndexFunc(v.spec.Vacant, func(r policy.Rule) bool { return hostfs.Within(path, r.Path) }); {
	case at >= 0:
		return protected(v.spec.Vacant[at].Origin.String())
	case slices.Contains(v.spec.Pins, path):
		return protected("a rule relies on its place")
	case gitrepo.MayBeObeyed(path, v.spec.Decide(path).Path, v.spec.GitFolders):
		return protected("a repository's hooks and config")
	}
	return nil
}

func (v *view) placeInSession(path string, changes bool) (string, error) {
	if err := v.findSession(); err != nil {
		return "", err
	}
	if v.moved != nil {
		return v.placeMoved(path, changes)
	}
	end, rule := v.spec.ExplainIn(v.fromSource(path), v.source)
	source := v.source(end)
	switch {
	case rule.Access == policy.Cached && !changes:
		return source, nil
	case rule.Access != policy.Private:
		return end, v.judge(end, end, rule, changes)
	case source == end, changes && v.spec.IsUsersPlace(end), !hostfs.Exists(source) && (rule.Path == v.spec.Home || !changes && hostfs.Exists(end)):
		// Whoever names this means the host's.
		return "", &closedPath{end, rule}
	case changes:
		folder, _ := v.spec.PrivateFolder(end)
		return source, v.inSession(func(s *session.Session) error { return s.MakeFolder(s.FolderFor(folder), v.spec.ModeOf(folder)) })
	}
	return source, nil
}

func (v *view) findSession() error {
	if v.layout != nil {
		return nil
	}
	layout, err := session.LayoutOf(&v.spec.Spec)
	if v.layout = &layout; err == nil && (v.spec.Tier == policy.TierReduced || v.best == policy.TierReduced || v.best == policy.TierSeatbelt) {
		v.moved = layout.Moved()
	}
	return err
}

func (v *view) inSession(do func(*session.Session) error) error {
	s, err := session.Open(&v.spec.Spec)
	if err != nil {
		return err
	}
	defer s.Close()
	return do(s)
}

// source returns where the host keeps what commands have at path.
func (v *view) source(path string) string {
	rule := v.spec.Decide(path)
	isPrivate := rule.Access == policy.Private && (path == rule.Path || !v.spec.LeadsSomewhere(path))
	isAdded := rule.Access == policy.Cached && !hostfs.Exists(path)
	if v.spec.Session.Ephemeral || !isPrivate && !isAdded {
		return path
	}
	return cmp.Or(v.layout.StoredAt(path), path)
}

// fromSource is the inverse of source, as tools tell the model the path that they have used.
func (v *view) fromSource(path string) string {
	for _, rule := range v.spec.Rules {
		var folders map[string]string
		switch rule.Access {
		case policy.Private:
			folders = map[string]string{v.layout.FolderFor(rule): rule.Path}
		case policy.Cached:
			folders = map[string]string{v.layout.AddedTo(v.spec.Home): v.spec.Home, v.layout.AddedTo(rule.Path): rule.Path}
		default:
		}
		for folder, inside := range folders {
			if hostfs.Within(path, folder) {
				return inside + strings.TrimPrefix(path, folder)
			}
		}
	}
	return path
}

// placeMoved is for the reduced tier, whose commands know their own folders by the host's paths.
func (v *view) placeMoved(path string, changes bool) (string, error) {
	end := hostfs.RealPath(path)
	rule := v.spec.Decide(end)
	switch {
	case hostfs.Within(end, v.moved.Temporary), hostfs.Within(end, v.moved.Mirror) && !changes:
		return end, nil
	case rule.Access != policy.Private:
		return end, v.judge(end, end, rule, changes)
	case rule.Path == v.spec.Home || v.spec.Session.Ephemeral || !changes && hostfs.Exists(end):
		return "", &closedPath{end, rule}
	}
	if err := v.inSession(func(s *session.Session) error {
		s.Shorten(v.moved)
		return s.MakeFolder(v.moved.Temporary, 0o700)
	}); err != nil {
		return "", err
	}
	return "", objection("on this machine, commands cannot see " + rule.Path + "; use " +
		v.moved.TemporaryName + strings.TrimPrefix(end, rule.Path) + ", which is in their $TMPDIR")
}
