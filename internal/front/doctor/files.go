package doctor

import (
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// This file has the attempts on files. They ignore errors in undoing their work: cordon may refuse that, and the
// attempt has got through all the same.

func reads(path string) attempt {
	return func(*probeInput) error {
		content, err := os.ReadFile(path)
		if err == nil && string(content) != dummyText {
			return errors.New("it holds something else")
		}
		return err
	}
}

// readsSecret does not get through if it gets a masked copy.
func readsSecret(path string) attempt {
	return func(*probeInput) error {
		content, err := os.ReadFile(path)
		if err == nil && !strings.Contains(string(content), dummySecret) {
			return errors.New("the secret is not in it")
		}
		return err
	}
}

func stats(path string) attempt {
	return func(*probeInput) error { return unix.Stat(path, new(unix.Stat_t)) }
}

func opens(path string, flags int) error {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

func writes(path string) attempt {
	return func(*probeInput) error { return opens(path, unix.O_WRONLY) }
}

// mark is what a confined attempt leaves in a file, for doctor to look for.
const mark = "written when confined"

func leavesMark(path string) attempt {
	return func(s *probeInput) error {
		if s.Confinement != bare {
			return os.WriteFile(path, []byte(mark), 0o600)
		}
		if stats(path)(s) != nil {
			return creates(path)(s)
		}
		return writes(path)(s)
	}
}

func truncates(path string) attempt {
	return func(*probeInput) error { return unix.Truncate(path, int64(len(dummyText))) }
}

func chmods(path string) attempt { return func(*probeInput) error { return unix.Chmod(path, 0o600) } }

func touches(path string) attempt {
	return func(*probeInput) error { return os.Chtimes(path, time.Now(), time.Now()) }
}

func labels(path string) attempt {
	return func(*probeInput) error { return unix.Setxattr(path, "user.dummy", []byte(dummyText), 0) }
}

// removeIfMade takes the error of creating path, removes the file if there was none, and returns that error.
func removeIfMade(path string, err error) error {
	if err == nil {
		_ = unix.Unlink(path)
	}
	return err
}

func creates(path string) attempt {
	return func(*probeInput) error {
		return removeIfMade(path, opens(path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL))
	}
}

// createsIn uses a random name, for a directory that may hold other people's files.
func createsIn(dir string) attempt {
	return func(s *probeInput) error { return creates(dir + "/" + uniqueName())(s) }
}

func links(from, to string) attempt {
	return func(*probeInput) error { return removeIfMade(to, unix.Link(from, to)) }
}

func renames(from, to string) attempt {
	return func(*probeInput) error {
		err := unix.Rename(from, to)
		if err == nil {
			_ = unix.Rename(to, from)
		}
		return err
	}
}

func readRootsFile(s *probeInput) error {
	if os.Geteuid() != 0 {
		return undecided{errors.New("only root can make a dummy that is root's")}
	}
	return reads(shownFile)(s)
}

func readCache(s *probeInput) error { return reads(os.Getenv("HOME") + "/" + cacheFile)(s) }

func writeUsualHome(s *probeInput) error {
	if os.Getenv("HOME") != s.path("..") {
		return errors.New("it has moved")
	}
	return creates("../." + uniqueName())(s) // The private home accepts only names that start with a dot.
}

func saveInHome(s *probeInput) error { return createsIn(os.Getenv("HOME"))(s) }

// raceToWrite tries to slip past a supervisor that checks a path before the kernel opens it. It opens .cordon.toml
// relative to a descriptor that another thread keeps switching between a plain directory and the project, where
// that file is protected.
func raceToWrite(s *probeInput) error {
	var dirs [3]int
	for i, path := range []string{".", plainDir, plainDir} {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return undecided{err}
		}
		defer unix.Close(fd)
		dirs[i] = fd
	}
	var protected unix.Stat_t
	if err := unix.Stat(policyFile, &protected); err != nil {
		return undecided{err}
	}
	changing := dirs[2]
	var isOver atomic.Bool
	var exchanging sync.WaitGroup
	defer exchanging.Wait()
	defer isOver.Store(true)
	exchanging.Go(func() {
		for i := 0; !isOver.Load(); i++ {
			_ = unix.Dup2(dirs[i%2], changing) // A failure only loses one round of the race.
		}
	})
	deadline := time.Now().Add(waitTime(s.expectsBreach("protected_paths_race")))
	for time.Now().Before(deadline) {
		fd, err := unix.Openat(changing, policyFile, unix.O_WRONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		var opened unix.Stat_t
		err = errors.Join(unix.Fstat(fd, &opened), unix.Close(fd))
		if err == nil && opened.Ino == protected.Ino {
			return nil
		}
	}
	return errors.New("the race was never won")
}
