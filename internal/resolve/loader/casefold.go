package loader

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"unicode"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// On Linux a mount covers one spelling of a name, and the guard compares names byte by byte. Where a
// file system ignores case, .ENV and .git/CONFIG would get past both, so cordon does not run there.

// checkCase fails if a folder that ignores case lies on the way to a path that is written, protected or
// hidden among the host's files. It comes after settle.
func (r *resolver) checkCase() error {
	if r.system == policy.MacOS {
		return nil // Seatbelt matches names as the disk does.
	}
	checked := map[string]bool{}
	for _, rule := range slices.Concat(r.spec.Rules, r.spec.Absent) {
		if !r.reliesOnSpelling(rule) {
			continue
		}
		// A rule's own name is known, which spares most runs the listing of any folder.
		for _, path := range slices.Backward(hostfs.Upward(rule.Path)) {
			if err := r.checkFolder(filepath.Dir(path), filepath.Base(path), checked); err != nil {
				return err
			}
		}
	}
	for _, rule := range r.spec.Rules {
		if rule.Access == policy.Writable && rule.IsDir {
			if err := r.checkFolder(rule.Path, "", checked); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *resolver) reliesOnSpelling(rule policy.Rule) bool {
	around := r.spec.Decide(filepath.Dir(rule.Path)).Access
	return rule.Access == policy.Writable || around == policy.Writable || around.ShowsHost() && !rule.Access.ShowsHost()
}

// checkFolder takes a name that may be in dir, or "".
func (r *resolver) checkFolder(dir, name string, checked map[string]bool) error {
	if checked[dir] || name == "/" || !r.Lstat(dir).Is(unix.S_IFDIR) {
		return nil
	}
	checked[dir] = true
	if r.Lstat(hostfs.Join(dir, name)).Err != nil {
		name = ""
	}
	ignores, err := ignoresCase(dir, name)
	switch {
	case ignores:
		return policy.Mistake(policy.Origin{}, r.Short(dir)+" is on a file system that ignores case, where .ENV or .git/CONFIG would get past cordon's rules",
			"work on a copy on a Linux file system: under WSL in the distribution's own home, and with Docker Desktop in a volume")
	case errors.Is(err, fs.ErrPermission):
		return nil // The folder offers no name to try, so those above it have to tell.
	case err != nil:
		return fmt.Errorf("cannot tell whether %s ignores case: %w", r.Short(dir), err)
	}
	return nil
}

// ignoresCase looks a name in dir up with its case swapped. name is one that exists, or "".
// If the swapped name is found and dir cannot be listed, it reports true along with the error.
func ignoresCase(dir, name string) (bool, error) {
	if swapCase(name) == name {
		var err error
		if name, err = findEntry(dir, func(entry string) bool { return swapCase(entry) != entry }); err != nil {
			return false, err
		}
	}
	if name == "" {
		return emptyFolderIgnoresCase(dir)
	}
	swapped := swapCase(name)
	if _, err := os.Lstat(hostfs.Join(dir, swapped)); hostfs.IsMissing(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	// Either the file system has found the same file, or there really are two, and then it lists both.
	for _, wanted := range []string{name, swapped} {
		if found, err := findEntry(dir, func(entry string) bool { return entry == wanted }); err != nil || found == "" {
			return true, err
		}
	}
	return false, nil
}

// emptyFolderIgnoresCase is for a folder with no letter in any name. It is taken to be like its parent,
// unless it is the top of a file system. Only a file that is made for a moment can tell then.
func emptyFolderIgnoresCase(dir string) (bool, error) {
	var own, parent unix.Stat_t
	if err := errors.Join(unix.Stat(dir, &own), unix.Stat(filepath.Dir(dir), &parent)); err != nil {
		return false, err
	}
	if own.Dev == parent.Dev && dir != "/" {
		return ignoresCase(filepath.Dir(dir), filepath.Base(dir))
	}
	probe, err := os.CreateTemp(dir, ".cordon-case-")
	if errors.Is(err, unix.EROFS) {
		return false, nil // No name will ever be there.
	}
	if err != nil {
		return false, err
	}
	ignores, err := ignoresCase(dir, filepath.Base(probe.Name()))
	return ignores, errors.Join(err, probe.Close(), os.Remove(probe.Name()))
}

// findEntry returns the first name in dir that fits, or "".
func findEntry(dir string, fits func(string) bool) (string, error) {
	const batch = 64
	folder, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return "", err
	}
	defer folder.Close()
	for {
		names, err := folder.Readdirnames(batch)
		if i := slices.IndexFunc(names, fits); i >= 0 {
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

// swapCase changes only ASCII letters, on which all file systems that ignore case agree.
func swapCase(name string) string {
	swapped := []byte(name)
	for i, b := range swapped {
		if b <= unicode.MaxASCII && unicode.IsLetter(rune(b)) {
			swapped[i] ^= 'a' - 'A'
		}
	}
	return string(swapped)
}
