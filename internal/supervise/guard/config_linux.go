package guard

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/event"
	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// isConfig reports whether path is a repository's config that only the guard may write.
func (g *Guard) isConfig(path string) bool {
	if g.spec.Review || g.spec.Decide(path+gitrepo.LockSuffix).Access != policy.Writable {
		return false
	}
	if rule := g.spec.Decide(path); rule.Access != policy.Writable {
		return rule.GitConfig && rule.Path == path
	}
	return gitrepo.IsConfigName(filepath.Base(path)) && g.obeyedIn(path) != nil
}

// commitConfig does what renaming its lock file would, if the change is harmless. It
// judges and writes its own copy of the content, in place, so that a mount on the file stays.
func (g *Guard) commitConfig(path string) Verdict {
	dir, name := filepath.Dir(path), filepath.Base(path)
	folder, err := locate(unix.AT_FDCWD, dir)
	if err != nil {
		return failure(err)
	}
	defer unix.Close(folder)
	lock, wanted, err := openRegular(folder, name+gitrepo.LockSuffix, unix.O_RDONLY)
	if err != nil {
		return g.refuseSetting(path, "")
	}
	defer lock.Close()
	file, current, err := openRegular(folder, name, unix.O_RDWR)
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return failure(err)
	}
	defer file.Close()

	if key, ok := g.acceptable(dir, current, wanted); !ok {
		return g.refuseSetting(path, key)
	}
	if file == nil {
		err = create(folder, name, wanted, 0o666)
	} else if err = overwrite(file, wanted, len(current)); err != nil {
		err = errors.Join(err, overwrite(file, current, len(wanted)))
	}
	if err == nil {
		err = unix.Unlinkat(folder, name+gitrepo.LockSuffix, 0)
	}
	if err != nil {
		return failure(err)
	}
	return Verdict{Done: true}
}

// overwrite first blanks what is left over, so that the file never ends in a piece of its old text.
func overwrite(file *os.File, text string, oldLength int) error {
	if _, err := file.WriteAt([]byte(text+strings.Repeat("\n", max(oldLength-len(text), 0))), 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(text)))
}

func failure(err error) Verdict {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return Verdict{Errno: errno}
	}
	return Verdict{Errno: unix.EINVAL}
}

func (g *Guard) refuseSetting(path, key string) Verdict {
	v := refusal(unix.EPERM, path, event.ReasonSetting, settingsRule)
	if v.Denial.Detail = key; hostfs.Exists(path) && !g.created(filepath.Dir(path)) {
		v.Denial.Grant = policy.Grant{Key: policy.GrantWrite, Value: path}
	}
	return v
}

// acceptable reports whether two versions of the config in dir differ only in harmless
// settings. The rest must keep their order too, as the last one wins. If not, it
// names a setting, unless the fault is in the text.
func (g *Guard) acceptable(dir, old, wanted string) (key string, ok bool) {
	before, _ := gitrepo.ParseConfig(old)
	after, whole := gitrepo.ParseConfig(wanted)
	if key := forgottenSubmodule(dir, before, after); key != "" {
		return key, false
	}
	harmless := g.harmlessAmong(dir, slices.Concat(before, after))
	before, after = slices.DeleteFunc(before, harmless), slices.DeleteFunc(after, harmless)
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	switch {
	case len(before) > len(after):
		return before[0].Key(), false
	case len(after) > 0:
		return after[0].Key(), false
	}
	return "", old == wanted || whole && gitrepo.AddsOnlyPlainLines(old, wanted)
}

// forgottenSubmodule names an entry by which later runs would no longer find a submodule to protect.
func forgottenSubmodule(dir string, before, after []gitrepo.Entry) string {
	kept := map[string]bool{}
	for _, e := range after {
		kept[e.Subsection] = kept[e.Subsection] || e.Section == "submodule"
	}
	for _, e := range before {
		if e.Section == "submodule" && e.Subsection != "" && !kept[e.Subsection] && mayExist(dir+"/modules/"+e.Subsection) {
			return e.Key()
		}
	}
	return ""
}

// harmlessAmong returns a function that tells whether an entry of a config in dir is harmless.
// For an entry of a remote that depends on the other entries, which may make the remote a promisor.
func (g *Guard) harmlessAmong(dir string, entries []gitrepo.Entry) func(gitrepo.Entry) bool {
	isAllowed := g.judgePromisors(dir, slices.Concat(entries, storedEntries(dir)))
	return func(e gitrepo.Entry) bool {
		allowed, isPromisor := isAllowed[e.Subsection]
		if isPromisor && (marksPromisor(e) || isRemoteURL(e)) {
			return allowed
		}
		return g.harmless(dir, e)
	}
}

func (g *Guard) harmless(dir string, e gitrepo.Entry) bool {
	switch {
	case e.IsHarmless():
		return true
	case e.Key() == "core.worktree" && g.created(dir):
		// A new submodule names its folder. In a copy, that may be the last to get its .git file.
		tree := hostfs.RealPath(hostfs.Absolute(dir, e.Value))
		return g.spec.Decide(tree).Access == policy.Writable && (!g.finishing || pointee(tree+"/"+gitrepo.DotGit) == dir)
	}
	return e.IsHarmlessIfNew() && g.created(dir)
}
