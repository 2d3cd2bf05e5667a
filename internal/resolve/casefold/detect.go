package casefold

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
)

// ignoresCase reports whether lookups in dir ignore case. name is that of an entry in dir, or "".
//
// It needs a name with a letter in it. A directory without one is taken to be like its parent. At the top of a file
// system there is no such parent, and probe is asked instead.
func ignoresCase(dir, name string, probe func(dir string) (bool, error)) (bool, error) {
	if !hasLetter(name) {
		var err error
		name, err = findEntry(dir, hasLetter)
		if err != nil {
			return false, err
		}
	}
	if name != "" {
		return findsOtherSpelling(dir, name)
	}

	parent := filepath.Dir(dir)
	var dirStat, parentStat unix.Stat_t
	if err := errors.Join(unix.Stat(dir, &dirStat), unix.Stat(parent, &parentStat)); err != nil {
		return false, err
	}
	if dirStat.Dev != parentStat.Dev || dir == "/" {
		return probe(dir)
	}
	return ignoresCase(parent, filepath.Base(dir), probe)
}

// findsOtherSpelling reports whether the entry name in dir is also found with the case of its letters swapped.
// If that name is found but dir cannot be listed, it reports true along with the error.
func findsOtherSpelling(dir, name string) (bool, error) {
	swapped := swapCase(name)
	_, err := os.Lstat(hostfs.Join(dir, swapped))
	if hostfs.IsMissing(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	// Either the file system has found the same file, or there really are two, and then it lists both.
	for _, wanted := range []string{name, swapped} {
		found, err := findEntry(dir, func(entry string) bool { return entry == wanted })
		if err != nil || found == "" {
			return true, err
		}
	}
	return false, nil
}

// probeWithFile tests dir with a file that it creates and removes again.
func probeWithFile(dir string) (bool, error) {
	file, err := os.CreateTemp(dir, ".cordon-case-")
	if errors.Is(err, unix.EROFS) {
		return false, nil // No name with a letter will ever be there.
	}
	if err != nil {
		return false, err
	}
	ignores, err := findsOtherSpelling(dir, filepath.Base(file.Name()))
	closeErr := file.Close()
	removeErr := os.Remove(file.Name())
	return ignores, errors.Join(err, closeErr, removeErr)
}

// findEntry returns the first name in dir that matches, or "" if none does.
func findEntry(dir string, matches func(string) bool) (string, error) {
	const batch = 64
	directory, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return "", err
	}
	defer directory.Close()
	for {
		names, err := directory.Readdirnames(batch)
		if i := slices.IndexFunc(names, matches); i >= 0 {
			return names[i], nil
		}
		if errors.Is(err, io.EOF) {
			return "", nil
		}
		if err != nil {
			return "", err
		}
	}
}

func hasLetter(name string) bool { return swapCase(name) != name }

// swapCase changes only ASCII letters, on which all file systems that ignore case agree.
func swapCase(name string) string {
	swapped := []byte(name)
	for i, b := range swapped {
		switch {
		case 'a' <= b && b <= 'z':
			swapped[i] = b - 'a' + 'A'
		case 'A' <= b && b <= 'Z':
			swapped[i] = b - 'A' + 'a'
		}
	}
	return string(swapped)
}
