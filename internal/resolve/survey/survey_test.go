package survey

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

var usualLimits = size{dirs: MaxDirs, entries: MaxEntries, matches: MaxMatches}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// create makes empty files, and directories for the paths that end with a slash.
func create(t testing.TB, root string, paths ...string) {
	t.Helper()
	for _, name := range paths {
		must(t, os.MkdirAll(filepath.Dir(root+"/"+name), 0o755))
		if !strings.HasSuffix(name, "/") {
			must(t, os.WriteFile(root+"/"+name, nil, 0o644))
		}
	}
}

func project(t testing.TB, paths ...string) Request {
	t.Helper()
	dir := hostfs.RealPath(t.TempDir())
	create(t, dir+"/project", append(paths, "./")...)
	return Request{
		Root: dir + "/project", CacheDir: dir + "/cache",
		Names: []string{".env", ".git", "*.pem"}, Skip: []string{".git", "node_modules"}, Shallow: []string{"build"},
	}
}

// age waits until everything that has been changed so far is old enough for surveyNow.
func age() {
	for start := time.Now().UnixNano(); fileClock() <= start; {
		time.Sleep(time.Millisecond)
	}
}

// surveyNow runs a survey and saves it. To save time, it does so with no margin beyond the clock's own tick.
func surveyNow(t testing.TB, request Request) *Result {
	t.Helper()
	result, err := run(request, fileClock()+int64(fineMargin), usualLimits)
	must(t, err)
	must(t, result.Save())
	return result
}

// warmUp fills the cache.
func warmUp(t testing.TB, request Request) *Result {
	t.Helper()
	age()
	result := surveyNow(t, request)
	if result.tree.stamp == (stamp{}) {
		t.Fatal("the temporary directory is on a file system that is not cached")
	}
	return result
}

func wantFound(t *testing.T, request Request, result *Result, want ...string) {
	t.Helper()
	var got []string
	for _, entry := range result.Entries {
		got = append(got, strings.TrimPrefix(entry.Path, request.Root+"/"))
	}
	if !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}

func TestWhatIsEntered(t *testing.T) {
	request := project(t, ".env", ".ENV", "a/b/.env", "a.pem", "a/.git/.env", "node_modules/.env", "build/.env",
		"build/.git/", "build/x/.env", "data/.env", "a/data/.env", "a/b/gen/.env", "odd\n\xc3\xa9/x\n.pem")
	request.SkipPaths = []string{"./data/", "**/gen"}
	must(t, os.Symlink("a", request.Root+"/link.pem"))
	must(t, unix.Mkfifo(request.Root+"/fifo.pem", 0o600))
	for _, result := range []*Result{warmUp(t, request), surveyNow(t, request)} {
		wantFound(t, request, result, ".env", "a/.git", "a/b/.env", "a/data/.env", "a.pem", "build/.env", "build/.git",
			"fifo.pem", "link.pem", "odd\n\xc3\xa9/x\n.pem")
		for _, entry := range result.Entries {
			info, err := os.Lstat(entry.Path)
			must(t, err)
			if entry.Type != info.Mode().Type() {
				t.Errorf("%s has the type %v", entry.Path, entry.Type)
			}
		}
	}
}

func TestTheRootsOwnNameDoesNotCount(t *testing.T) {
	request := project(t, "a/.env")
	request.Skip, request.Shallow = []string{"project"}, []string{"project"}
	wantFound(t, request, surveyNow(t, request), "a/.env")
}

func TestBadRequests(t *testing.T) {
	request := project(t)
	request.Names = []string{"a*[b"}
	if _, err := Run(request); !errors.Is(err, path.ErrBadPattern) {
		t.Errorf("a malformed pattern gave %v", err)
	}
	if _, err := Run(Request{Root: request.Root + "/missing"}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing root gave %v", err)
	}
}

func TestOnlyChangedDirectoriesAreListed(t *testing.T) {
	request := project(t, "a/b/c/.env", "d/")
	warmUp(t, request)
	if result := surveyNow(t, request); result.Listed != 0 || result.Dirs != 5 {
		t.Errorf("listed %d of %d unchanged directories", result.Listed, result.Dirs)
	}
	info, err := os.Stat(request.Root + "/a")
	must(t, err)
	create(t, request.Root, "a/.env")
	must(t, os.Chtimes(request.Root+"/a", info.ModTime(), info.ModTime()))
	result := surveyNow(t, request)
	wantFound(t, request, result, "a/.env", "a/b/c/.env")
	if result.Listed != 1 {
		t.Errorf("listed %d directories after one changed", result.Listed)
	}
}

func TestSwappedDirectories(t *testing.T) {
	request := project(t, "a/sub/.env", "b/sub/")
	warmUp(t, request)
	for _, move := range [][2]string{{"/a", "/c"}, {"/b", "/a"}, {"/c", "/b"}} {
		must(t, os.Rename(request.Root+move[0], request.Root+move[1]))
	}
	wantFound(t, request, surveyNow(t, request), "b/sub/.env")
}

func TestARecentListingIsNotUsedAgain(t *testing.T) {
	request := project(t, "a/.env")
	age()
	var stat unix.Stat_t
	must(t, unix.Stat(request.Root, &stat))
	changed, later := stat.Ctim.Nano(), stat.Ctim.Nano()+int64(time.Minute)
	for i, step := range []struct {
		now    int64
		listed int
	}{{changed, 2}, {later, 2}, {later, 0}, {changed - int64(time.Hour), 2}} {
		result, err := run(request, step.now, usualLimits)
		must(t, err)
		must(t, result.Save())
		if result.Listed != step.listed {
			t.Errorf("survey %d listed %d directories, want %d", i, result.Listed, step.listed)
		}
	}
}

func TestIsSafelyOld(t *testing.T) {
	const whole, fine = 1000 * time.Second, 1000*time.Second + 1
	for _, c := range []struct {
		ctime, age time.Duration
		want       bool
	}{
		{fine, 10 * time.Millisecond, false}, {fine, 30 * time.Millisecond, true}, {fine, -time.Minute, false},
		{whole, 2 * time.Second, false}, {whole, 4 * time.Second, true}, {0, time.Hour, false},
	} {
		if got := isSafelyOld(int64(c.ctime), int64(c.ctime+c.age)); got != c.want {
			t.Errorf("a ctime of %v at the age of %v gave %t", c.ctime, c.age, got)
		}
	}
}

func TestASymlinkSwappedInIsNotFollowed(t *testing.T) {
	request := project(t, "a/b/.env")
	c := newCursor(request.Root)
	defer c.close()
	c.enter("a")
	c.enter("b")
	must(t, os.Rename(request.Root+"/a", request.Root+"/moved"))
	must(t, os.Symlink("moved", request.Root+"/a"))
	if _, err := c.open(); !isGone(err) {
		t.Errorf("opening through a symlink gave %v", err)
	}
}

func TestChangesDuringASurvey(t *testing.T) {
	request := project(t, "stays/.env", "swapped/sub/", "../outside/sub/.env")
	must(t, os.Symlink("../outside", request.Root+"/link"))
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			default:
			}
			_ = os.MkdirAll(request.Root+"/brief/a/b", 0o755)
			for _, move := range [][2]string{{"/swapped", "/spare"}, {"/link", "/swapped"}, {"/spare", "/link"}} {
				_ = os.Rename(request.Root+move[0], request.Root+move[1])
			}
			_ = os.RemoveAll(request.Root + "/brief")
		}
	}()
	defer func() { <-stopped }()
	defer close(stop)
	for range 60 {
		result := surveyNow(t, request)
		wantFound(t, request, result, "stays/.env")
		if len(result.Unlistable) > 0 {
			t.Fatalf("%q are unlistable", result.Unlistable)
		}
	}
}

func TestATreeDeeperThanPathMax(t *testing.T) {
	request := project(t)
	const name = "deep"
	fd, err := unix.Open(request.Root, unix.O_RDONLY, 0)
	must(t, err)
	levels := (unix.PathMax - 1 - len(request.Root)) / len("/"+name)
	for level := range levels + 3 {
		must(t, unix.Mkdirat(fd, name, 0o755))
		// This one is visited on the way back up, when the descriptors above it have been closed.
		if level%50 == 0 && level < levels-2 {
			must(t, unix.Mkdirat(fd, "z", 0o755))
			must(t, unix.Mkdirat(fd, "z/.git", 0o755))
		}
		next, err := unix.Openat(fd, name, unix.O_RDONLY, 0)
		must(t, err)
		unix.Close(fd)
		fd = next
	}
	unix.Close(fd)
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 300, Max: limit.Max}))
	defer func() { must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) }()
	cold, warm := warmUp(t, request), surveyNow(t, request)
	for _, result := range []*Result{cold, warm} {
		if !slices.Equal(result.TooDeep, []string{request.Root + strings.Repeat("/"+name, levels+1)}) {
			t.Errorf("%d directories are too deep, or the wrong one", len(result.TooDeep))
		}
		if len(result.Unlistable) != 0 || len(result.Entries) != (levels-3)/50+1 {
			t.Errorf("%d unlistable directories and %d entries", len(result.Unlistable), len(result.Entries))
		}
	}
	if warm.Listed != 0 {
		t.Errorf("listed %d unchanged directories", warm.Listed)
	}
}

func TestEntriesOfUnknownType(t *testing.T) {
	request := project(t, "dir/", "file")
	c := newCursor(request.Root)
	defer c.close()
	fd, err := c.open()
	must(t, err)
	var records []byte
	for _, name := range []string{"dir", "gone", "file"} {
		record := make([]byte, 32)
		record[direntLength] = byte(len(record))
		copy(record[direntName:], name)
		records = append(records, record...)
	}
	var got []dirent
	_, err = parseEntries(fd, records, func(e dirent) bool {
		got = append(got, e)
		return true
	})
	must(t, err)
	if !slices.Equal(got, []dirent{{name: "dir", fileType: fs.ModeDir}, {name: "file"}}) {
		t.Errorf("got %v", got)
	}
}

func TestLimits(t *testing.T) {
	var paths []string
	for i := range 20 {
		paths = append(paths, fmt.Sprintf("src/gen/%d/", i))
		paths = append(paths, fmt.Sprintf("var/logs/%d.pem", i), fmt.Sprintf("var/logs/%d", i))
	}
	request := project(t, append(paths, "a/", "src/b/", "z/")...)
	warmUp(t, request)
	for _, cacheDir := range []string{request.CacheDir, ""} {
		request.CacheDir = cacheDir
		for limit, want := range map[size]TooLargeError{
			{20, 100, 100}: {20, "directories", request.Root + "/src/gen"},
			{100, 60, 100}: {60, "files", request.Root + "/var/logs"},
			{100, 100, 10}: {10, "files that need checking", request.Root + "/var/logs"},
		} {
			_, err := run(request, fileClock()+int64(fineMargin), limit)
			if got, ok := errors.AsType[*TooLargeError](err); !ok || *got != want {
				t.Errorf("the limits %v gave %v", limit, err)
			}
		}
	}
	_, err := run(request, 0, size{3, 100, 100})
	if got, ok := errors.AsType[*TooLargeError](err); !ok || got.Largest != request.Root {
		t.Errorf("a crowded root gave %v", err)
	}
	if _, err := run(request, 0, size{28, 67, 20}); err != nil {
		t.Errorf("a project right at the limits gave %v", err)
	}
}

func TestOtherNames(t *testing.T) {
	root := project(t, ".env", "alone", "shared", "node_modules/x/", ".git/").Root
	for _, link := range [][2]string{{"/.env", "/node_modules/x/y"}, {"/.env", "/.git/z"}, {"/shared", "/../outside"}} {
		must(t, os.Link(root+link[0], root+link[1]))
	}
	must(t, os.Symlink("..", root+"/up"))
	files := []string{root + "/.env", root + "/alone", root + "/shared", root + "/missing"}
	got, err := OtherNames(root, files)
	must(t, err)
	if len(got) != 1 || !slices.Equal(got[root+"/.env"], []string{root + "/.git/z", root + "/node_modules/x/y"}) {
		t.Errorf("got %q", got)
	}
	create(t, root, strings.Fields("big/1 big/2 big/3 big/4 big/5 big/6 big/7 big/8 big/9 big/10 big/11 big/12")...)
	_, err = otherNames(root, files, 18)
	if tooLarge, ok := errors.AsType[*TooLargeError](err); !ok || tooLarge.Largest != root+"/big" {
		t.Errorf("past the limit it gave %v", err)
	}
}
