package mountns

import (
	"testing"

	"cordon/internal/base/policy"
)

func TestAStoredOverlayIsMountedOnceInTheSharedNamespace(t *testing.T) {
	caches := []string{"/home/me/.npm"}
	try, cleanUp := NewOverlays(caches).Mount("/home/me", "/layer", caches)
	wantCalls(t, calls(try),
		`setns(session_mounts, NEWNS)`,
		`source = openat2("/home/me", NO_SYMLINKS)`,
		`fchdir(source)`,
		`close(source)`,
		`mount_setattr("/layer/mount", 0x0, {nosuid,nodev}) or else`,
		`mount("cordon", "/layer/mount", "overlay", NOSUID|NODEV, `+
			`"userxattr,volatile,lowerdir=.,upperdir=/layer/upper,workdir=/layer/work")`,
		`source = openat2("/layer/mount/.npm", NO_SYMLINKS)`,
		`.npm = open_tree(source, CLONE|RECURSIVE)`,
		`close(source)`,
		`mount_setattr(.npm, RECURSIVE, {nosuid,nodev})`)
	wantCalls(t, calls(cleanUp), `setns(own_mounts, NEWNS)`)
}

func TestEachOverlayInMemoryHasItsOwnLayer(t *testing.T) {
	overlays := NewOverlays([]string{"/a", "/b"})
	first, cleanUp := overlays.Mount("/a", "", []string{"/a"})
	second, _ := overlays.Mount("/b", "", []string{"/b"})
	wantInOrder(t, calls(first), `mkdirat("/proc/layer1/upper", 0700)`, `mount("cordon", "/proc/layer1/mount"`)
	wantInOrder(t, calls(second), `mkdirat("/proc/layer2/upper", 0700)`, `mount("cordon", "/proc/layer2/mount"`)
	wantNone(t, calls(append(first, cleanUp...)), "setns(")
}

func TestALayersPathCannotAddMountOptions(t *testing.T) {
	try, _ := NewOverlays(nil).Mount("/a", `/x,y:z\`, nil)
	// A printed step doubles each backslash.
	wantInOrder(t, calls(try), `mount("cordon", "/x,y:z\\/mount", "overlay", NOSUID|NODEV, `+
		`"userxattr,volatile,lowerdir=.,upperdir=/x\\,y\\:z\\\\/upper,workdir=/x\\,y\\:z\\\\/work")`)
}

func TestACacheIsShownOnlyThroughItsOverlay(t *testing.T) {
	outer, inner := dir("/cache", policy.Cached), dir("/cache/go", policy.Cached)
	view := viewOf(outer, inner)
	steps := build(t, view, Sources{Overlays: NewOverlays(view.Caches())})
	wantCalls(t, callsFor(steps, outer), `mkdirat("/proc/1/cache", 0755)`, `move_mount(cache, "", "/proc/view/cache")`)
	wantCalls(t, callsFor(steps, inner), `close(go)`)
}

func TestReviewCoversTheWorkspaceInTheRunsOwnNamespace(t *testing.T) {
	wantInOrder(t, calls(Review("/work", "/layer")),
		`mount("cordon", "/layer/mount", "overlay"`,
		`setns(own_mounts, NEWNS)`,
		`target = openat2("/work", NO_SYMLINKS)`,
		`move_mount(work, "", target, "")`)
}
