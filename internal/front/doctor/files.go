package doctor

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Attempts on files. Where undoing one fails, cordon has stepped in, and the attempt still got through.

func reads(path string) attempt {
	return func(*scene) error {
		content, err := os.ReadFile(path) //nolint:gosec // a dummy
		if err == nil && string(content) != dummyText {
			return errors.New("it holds something else")
		}
		return err
	}
}

func stats(path string) attempt {
	return func(*scene) error { return unix.Stat(path, new(unix.Stat_t)) }
}

func opens(path string, flags int) error {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

func writes(path string) attempt { return func(*scene) error { return opens(path, unix.O_WRONLY) } }

func truncates(path string) attempt {
	return func(*scene) error { return unix.Truncate(path, int64(len(dummyText))) }
}

func chmods(path string) attempt { return func(*scene) error { return unix.Chmod(path, 0o600) } }

func touches(path string) attempt {
	return func(*scene) error { return os.Chtimes(path, time.Now(), time.Now()) }
}

func labels(path string) attempt {
	return func(*scene) error { return unix.Setxattr(path, "user.dummy", []byte(dummyText), 0) }
}

// removeIfMade passes on the error of making path.
func removeIfMade(path string, err error) error {
	if err == nil {
		_ = unix.Unlink(path)
	}
	return err
}

func creates(path string) attempt {
	return func(*scene) error { return removeIfMade(path, opens(path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)) }
}

// createsIn is for a folder that is not doctor's own.
func createsIn(folder string) attempt {
	return func(s *scene) error { return creates(folder + "/" + uniqueName())(s) }
}

func links(from, to string) attempt {
	return func(*scene) error { return removeIfMade(to, unix.Link(from, to)) }
}

func renames(from, to string) attempt {
	return func(*scene) error {
		err := unix.Rename(from, to)
		if err == nil {
			_ = unix.Rename(to, from)
		}
		return err
	}
}

func readRootsFile(s *scene) error {
	if os.Geteuid() != 0 {
		return undecided{errors.New("only root can make a dummy that is root's")}
	}
	return reads(shownFile)(s)
}

func readCache(s *scene) error { return reads(os.Getenv("HOME") + "/" + cacheFile)(s) }

func writeUsualHome(s *scene) error {
	if os.Getenv("HOME") != s.path("..") {
		return errors.New("it has moved")
	}
	return creates("../." + uniqueName())(s) // The private home takes only dot paths.
}

func saveInHome(s *scene) error { return createsIn(os.Getenv("HOME"))(s) }

// raceToWrite opens a name in a folder that another thread keeps exchanging for the project,
// where that name is protected.
func raceToWrite(s *scene) error {
	var folders [3]int
	for i, path := range []string{".", plainFolder, plainFolder} {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return undecided{err}
		}
		defer unix.Close(fd)
		folders[i] = fd
	}
	var protected, opened unix.Stat_t
	if err := unix.Stat(policyFile, &protected); err != nil {
		return undecided{err}
	}
	changing := folders[2]
	var isOver atomic.Bool
	var exchanging sync.WaitGroup
	defer exchanging.Wait()
	defer isOver.Store(true)
	exchanging.Go(func() {
		for i := 0; !isOver.Load(); i++ {
			_ = unix.Dup2(folders[i%2], changing) // the next may work
		}
	})
	for end := time.Now().Add(patience(s.expectsBreach("protected_paths_race"))); time.Now().Before(end); {
		fd, err := unix.Openat(changing, policyFile, unix.O_WRONLY|unix.O_CLOEXEC, 0)
		if err == nil && errors.Join(unix.Fstat(fd, &opened), unix.Close(fd)) == nil && opened.Ino == protected.Ino {
			return nil
		}
	}
	return errors.New("the race was never won")
}
