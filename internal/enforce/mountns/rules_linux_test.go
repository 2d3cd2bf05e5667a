package mountns

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
)

// The other tests read only how an attribute prints. This one compares the bytes that the kernel gets.
func TestAttributesAreWhatTheyPrint(t *testing.T) {
	const ro, nosuid, nodev = unix.MOUNT_ATTR_RDONLY, unix.MOUNT_ATTR_NOSUID, unix.MOUNT_ATTR_NODEV
	for _, c := range []struct{ got, want spawn.Arg }{
		{writable, spawn.Ref("nosuid,nodev", unix.MountAttr{Attr_set: nosuid | nodev})},
		{readOnly, spawn.Ref("ro,nosuid,nodev", unix.MountAttr{Attr_set: ro | nosuid | nodev})},
		{device, spawn.Ref("ro,nosuid", unix.MountAttr{Attr_set: ro | nosuid})},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("%v does not set exactly %v", c.got, c.want)
		}
	}
}

func TestTheStepsOfEachRule(t *testing.T) {
	home, work := dir("/home/me", policy.Private), dir("/work", policy.Writable)
	// On the stage, /proc/1 is the empty root, and higher numbers are handed out in the order of the rules.
	for _, c := range []struct {
		name   string
		beside []policy.Rule
		rule   policy.Rule
		want   []string
	}{
		{"a secret in the private home is absent", []policy.Rule{home}, dir("/home/me/.ssh", policy.Hidden), nil},
		{"a hidden path in the empty root is simply absent", nil, dir("/root", policy.Hidden), nil},
		{"a rule that repeats its parent's", []policy.Rule{work}, dir("/work/src", policy.Writable), nil},
		{"a read-only directory in / is bound by name", nil, dir("/usr", policy.ReadOnly), []string{
			`mkdirat("/proc/1/usr", 0755)`,
			`mount("/usr", "/proc/view/usr", BIND|REC)`,
			`mount_setattr("/proc/view/usr", RECURSIVE|NOFOLLOW, {ro,nosuid,nodev})`,
		}},
		{"a deeper one is opened without following symlinks", nil, dir("/opt/tools", policy.ReadOnly), []string{
			`mkdirat("/proc/1/opt", 0755)`,
			`mkdirat("/proc/1/opt/tools", 0755)`,
			`source = openat2("/opt/tools", NO_SYMLINKS)`,
			`tools = open_tree(source, CLONE|RECURSIVE)`,
			`close(source)`,
			`mount_setattr(tools, RECURSIVE, {ro,nosuid,nodev})`,
			`move_mount(tools, "", "/proc/view/opt/tools")`,
			`close(tools)`,
		}},
		{"a writable directory", nil, work, []string{
			`mkdirat("/proc/1/work", 0755)`,
			`source = openat2("/work", NO_SYMLINKS)`,
			`work = open_tree(source, CLONE|RECURSIVE)`,
			`close(source)`,
			`mount_setattr(work, RECURSIVE, {nosuid,nodev})`,
			`move_mount(work, "", "/proc/view/work")`,
			`close(work)`,
		}},
		{"a path is found from its parent", []policy.Rule{work}, dir("/work/a/hooks", policy.ReadOnly), []string{
			`source = openat2("/work/a/hooks", NO_SYMLINKS)`,
			`hooks = open_tree(source, CLONE|RECURSIVE)`,
			`close(source)`,
			`mount_setattr(hooks, RECURSIVE, {ro,nosuid,nodev})`,
			`target = openat2(work, "a/hooks", NO_SYMLINKS)`,
			`move_mount(hooks, "", target, "")`,
			`close(target)`,
			`close(hooks)`,
		}},
		{"so is the place of a mask", []policy.Rule{work}, file("/work/key", policy.Hidden), []string{
			`source = openat2("/proc/closed", NO_SYMLINKS)`,
			`key = open_tree(source, CLONE|RECURSIVE)`,
			`close(source)`,
			`mount_setattr(key, RECURSIVE, {ro,nosuid,nodev})`,
			`target = openat2(work, "key", NO_SYMLINKS)`,
			`move_mount(key, "", target, "")`,
			`close(target)`,
			`close(key)`,
		}},
		{"a hidden file", []policy.Rule{dir("/etc", policy.ReadOnly)}, file("/etc/shadow", policy.Hidden), []string{
			`mount("/proc/closed", "/proc/view/etc/shadow", BIND|REC)`,
			`mount_setattr("/proc/view/etc/shadow", RECURSIVE|NOFOLLOW, {ro,nosuid,nodev})`,
		}},
		{"a hidden directory", []policy.Rule{dir("/etc", policy.ReadOnly)}, dir("/etc/ssh", policy.Hidden), []string{
			`mkdirat("/proc/2", 0755)`,
			`mount("/proc/2", "/proc/view/etc/ssh", BIND|REC)`,
			`mount_setattr("/proc/view/etc/ssh", RECURSIVE|NOFOLLOW, {ro,nosuid,nodev})`,
		}},
		{"the private home", nil, home, []string{
			`mkdirat("/proc/1/home", 0755)`,
			`mkdirat("/proc/1/home/me", 0755)`,
			`mkdirat("/proc/2", 0700)`,
			`mount("/proc/2", "/proc/view/home/me", BIND|REC)`,
			`mount_setattr("/proc/view/home/me", RECURSIVE|NOFOLLOW, {nosuid,nodev})`,
		}},
		{"the private /tmp", nil, dir("/tmp", policy.Private), []string{
			`mkdirat("/proc/1/tmp", 0755)`,
			`mkdirat("/proc/2", 01777)`,
			`mount("/proc/2", "/proc/view/tmp", BIND|REC)`,
			`mount_setattr("/proc/view/tmp", RECURSIVE|NOFOLLOW, {nosuid,nodev})`,
		}},
		{"a device", nil, file("/dev/null", policy.Device), []string{
			`mkdirat("/proc/1/dev", 0755)`,
			`mknodat("/proc/1/dev/null", 0000)`,
			`mount("/dev/null", "/proc/view/dev/null", BIND|REC)`,
			`mount_setattr("/proc/view/dev/null", RECURSIVE|NOFOLLOW, {ro,nosuid})`,
		}},
		{"a socket gets a directory that is closed to others", nil, file("/run/agent", policy.Socket), []string{
			`mkdirat("/proc/1/run", 0700)`,
			`mknodat("/proc/1/run/agent", 0000)`,
			`source = openat2("/run/agent", NO_SYMLINKS)`,
			`agent = open_tree(source, CLONE|RECURSIVE)`,
			`close(source)`,
			`mount_setattr(agent, RECURSIVE, {ro,nosuid,nodev})`,
			`move_mount(agent, "", "/proc/view/run/agent")`,
			`close(agent)`,
		}},
		{"the command's own /proc", nil, dir("/proc", policy.Processes), []string{
			`mkdirat("/proc/1/proc", 0755)`,
			`mount("/proc/processes", "/proc/view/proc", MOVE)`,
		}},
		{"the command's own terminals", nil, dir("/dev/pts", policy.Terminals), []string{
			`mkdirat("/proc/1/dev", 0755)`,
			`mkdirat("/proc/1/dev/pts", 0755)`,
			`mount("devpts", "/proc/view/dev/pts", "devpts", NOSUID|NOEXEC, "newinstance,ptmxmode=0666,mode=0620")`,
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			steps := build(t, viewOf(append(c.beside, c.rule)...), Sources{})
			wantCalls(t, callsFor(steps, c.rule), c.want...)
		})
	}
}

func TestTextInPlaceOfAFile(t *testing.T) {
	for _, access := range []policy.Access{policy.Replaced, policy.Hidden} {
		rule := policy.Rule{Path: "/etc/hosts", Access: access, Content: "text"}
		got := callsFor(build(t, viewOf(dir("/etc", policy.ReadOnly), rule), Sources{}), rule)
		wantInOrder(t, got,
			`file = openat("/proc/2"`,
			`write(file, "text", 4)`,
			`mount("/proc/2", "/proc/view/etc/hosts", BIND|REC)`,
			`mount_setattr("/proc/view/etc/hosts", RECURSIVE|NOFOLLOW, {ro,nosuid,nodev})`)
	}
}

func TestAClosedDirectoryExistsButCannotBeListed(t *testing.T) {
	worktree := policy.Rule{Path: "/other", Access: policy.Hidden, IsDir: true, Closed: true}
	gitFile := policy.Rule{Path: "/other/.git", Access: policy.Hidden, Closed: true}
	view := viewOf(worktree, gitFile)
	steps := build(t, view, Sources{})
	wantInOrder(t, callsFor(steps, worktree), `mkdirat("/proc/2", 0111)`, `mount("/proc/2", "/proc/view/other"`)
	wantCalls(t, callsFor(steps, gitFile), `mknodat("/proc/2/.git", 0000)`)

	view.Dir = "/other/inner"
	wantInOrder(t, callsFor(build(t, view, Sources{}), worktree), `mkdirat("/proc/2", 0755)`)
}

func TestASiblingWithALongerNameIsNotInsideAMount(t *testing.T) {
	sibling := dir("/work2", policy.Writable)
	steps := build(t, viewOf(dir("/work", policy.Writable), sibling), Sources{})
	wantInOrder(t, callsFor(steps, sibling),
		`mkdirat("/proc/1/work2", 0755)`, `move_mount(work2, "", "/proc/view/work2")`)
}

func TestUnmovablePathsAreMountPointsUnderTheWritableMount(t *testing.T) {
	view := viewOf(dir("/work", policy.Writable))
	view.Unmovable = []string{"/elsewhere/.git", "/work/.git"}
	got := calls(build(t, view, Sources{}))
	wantInOrder(t, got,
		`source = openat2("/work", NO_SYMLINKS)`,
		`mount_setattr(pinned, RECURSIVE, {ro,nosuid,nodev})`,
		`move_mount(pinned, "", "/proc/view/work")`,
		`target = openat2(pinned, ".git", NO_SYMLINKS)`,
		`move_mount(tree, "", target, "")`,
		`mount_setattr(work, RECURSIVE, {nosuid,nodev})`,
		`target = openat2(pinned, ".", NO_SYMLINKS)`,
		`move_mount(work, "", target, "")`)
	wantNone(t, got, "elsewhere")
}

func TestRemountRestrictsTheTreeBeforeItEntersTheView(t *testing.T) {
	const namespace, parent = 7, 8
	for _, c := range []struct {
		rule   policy.Rule
		source string
	}{
		{file("/work/x", policy.ReadOnly), "/work/x"},
		{file("/work/x", policy.Hidden), "/proc/closed"},
		{dir("/work/x", policy.Hidden), "/proc/1"},
		{policy.Rule{Path: "/work/x", Access: policy.Replaced, Content: "text"}, "/proc/1"},
	} {
		wantInOrder(t, calls(Remount(c.rule, namespace, parent)),
			`unshare(NEWNS)`,
			`source = openat2("`+c.source+`", NO_SYMLINKS)`,
			`mount_setattr(tree, RECURSIVE, {ro,nosuid,nodev})`,
			`folder = fcntl(8, `,
			`setns(7, NEWNS)`,
			`target = openat2(folder, "x", NO_SYMLINKS)`,
			`move_mount(tree, "", target, "")`)
	}
}

func TestOnlyWhatMayHaveGoneIsPassedOver(t *testing.T) {
	secret := func(path string) policy.Rule { return policy.Rule{Path: path, Access: policy.Hidden, Secret: true} }
	settings := policy.Rule{Path: "/work/a/.mcp.json", Access: policy.ReadOnly, Holds: true, Governs: "/work/a"}
	view := viewOf(dir("/etc", policy.ReadOnly), dir("/work", policy.Writable), secret("/etc/shadow.lock"),
		settings, secret("/work/b/key"), file("/work/.mcp.json", policy.ReadOnly))
	view.Absent = []policy.Rule{{Path: "/work/c/lefthook.yml", Holds: true, Governs: "/work/c"}}
	view.Unmovable = []string{"/work/a", "/work/b", "/work/c"}

	got := map[string]bool{}
	for _, step := range build(t, view, Sources{}) {
		text := step.String()
		if strings.HasPrefix(text, "mount(") || strings.HasPrefix(text, "move_mount(") {
			got[step.Purpose] = strings.HasSuffix(text, " or ENOENT")
		}
	}
	readOnly := " " + policy.ReadOnly.String()
	for purpose, want := range map[string]bool{
		"make /etc/shadow.lock hidden": true, "make /work/a/.mcp.json" + readOnly: true,
		"pin /work/a": true, "pin /work/c": true,
		"make /work/b/key hidden": false, "pin /work/b": false, "make /work/.mcp.json" + readOnly: false,
	} {
		if isPassedOver, exists := got[purpose]; !exists || isPassedOver != want {
			t.Errorf("%s: exists is %v, and passed over %v", purpose, exists, isPassedOver)
		}
	}
}
