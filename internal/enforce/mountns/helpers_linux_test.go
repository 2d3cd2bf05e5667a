package mountns

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/spawn"
)

func dir(path string, access policy.Access) policy.Rule {
	return policy.Rule{Path: path, Access: access, IsDir: true}
}

func file(path string, access policy.Access) policy.Rule {
	return policy.Rule{Path: path, Access: access}
}

// viewOf returns a view with these rules, in which all else is hidden. The workspace is /work.
func viewOf(rules ...policy.Rule) *policy.View {
	rules = append(rules, dir("/", policy.Hidden))
	slices.SortFunc(rules, func(a, b policy.Rule) int { return hostfs.ComparePaths(a.Path, b.Path) })
	return policy.NewView(&policy.Spec{Home: "/home/me", Workspace: "/work", Dir: "/", Rules: rules})
}

func build(t *testing.T, view *policy.View, from Sources) []spawn.Step {
	t.Helper()
	steps, err := Steps(view, from)
	if err != nil {
		t.Fatal(err)
	}
	return steps
}

// spelledOut names the flags in printed steps, and leaves out the arguments that never vary.
// Only the expected flags are replaced, so a step with any others does not match what a test wants.
var spelledOut = strings.NewReplacer(
	`, {O_PATH, no symlinks}, 24)`, `, NO_SYMLINKS)`,
	fmt.Sprintf(`"", %#x)`, unix.AT_EMPTY_PATH|unix.AT_RECURSIVE|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC),
	`CLONE|RECURSIVE)`,
	fmt.Sprintf(`"", %#x, {`, unix.AT_EMPTY_PATH|unix.AT_RECURSIVE), `RECURSIVE, {`,
	fmt.Sprintf(`%#x, {`, unix.AT_SYMLINK_NOFOLLOW|unix.AT_RECURSIVE), `RECURSIVE|NOFOLLOW, {`,
	fmt.Sprintf(`%#x, {`, unix.AT_RECURSIVE), `RECURSIVE, {`,
	fmt.Sprintf(`"", %#x, "")`, unix.MS_BIND|unix.MS_REC), `BIND|REC)`,
	fmt.Sprintf(`"", %#x, "")`, unix.MS_BIND), `BIND)`,
	fmt.Sprintf(`"", %#x, "")`, unix.MS_MOVE), `MOVE)`,
	fmt.Sprintf(`"", %#x, "")`, unix.MS_PRIVATE|unix.MS_REC), `PRIVATE|REC)`,
	fmt.Sprintf(`, %#x)`, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH), `)`,
	fmt.Sprintf(`, %#x, "`, unix.MS_NOSUID|unix.MS_NODEV), `, NOSUID|NODEV, "`,
	fmt.Sprintf(`, %#x, "`, unix.MS_NOSUID|unix.MS_NOEXEC), `, NOSUID|NOEXEC, "`,
	fmt.Sprintf(`, %#x, "`, unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC), `, NOSUID|NODEV|NOEXEC, "`,
	fmt.Sprintf(`%#x)`, unix.CLONE_NEWNS), `NEWNS)`,
	fmt.Sprintf(`, %#x)`, unix.S_IFREG), `, 0000)`,
	fmt.Sprintf(`, %#x)`, 0o111), `, 0111)`,
	fmt.Sprintf(`, %#x)`, 0o444), `, 0444)`,
	fmt.Sprintf(`, %#x)`, 0o700), `, 0700)`,
	fmt.Sprintf(`, %#x)`, 0o755), `, 0755)`,
	fmt.Sprintf(`, %#x)`, 0o1777), `, 01777)`,
	`}, 32)`, `})`,
	fmt.Sprint(unix.AT_FDCWD, ", "), ``,
)

// calls prints the steps, one to a line.
func calls(steps []spawn.Step) (lines []string) {
	for _, step := range steps {
		lines = append(lines, spelledOut.Replace(step.String()))
	}
	return lines
}

// callsFor prints the steps that apply one rule.
func callsFor(steps []spawn.Step, rule policy.Rule) []string {
	purpose := "make " + rule.Path + " " + rule.Access.String()
	return calls(slices.DeleteFunc(slices.Clone(steps), func(step spawn.Step) bool { return step.Purpose != purpose }))
}

func wantCalls(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// wantInOrder requires lines that start with these texts. Other lines may lie between them.
func wantInOrder(t *testing.T, got []string, starts ...string) {
	t.Helper()
	rest := got
	for _, start := range starts {
		at := slices.IndexFunc(rest, func(line string) bool { return strings.HasPrefix(line, start) })
		if at < 0 {
			t.Fatalf("%s is missing or out of order in:\n%s", start, strings.Join(got, "\n"))
		}
		rest = rest[at+1:]
	}
}

func wantNone(t *testing.T, got []string, text string) {
	t.Helper()
	for _, line := range got {
		if strings.Contains(line, text) {
			t.Errorf("no step should have %s, but one is %s", text, line)
		}
	}
}
