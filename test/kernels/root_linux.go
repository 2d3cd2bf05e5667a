package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Debian's installer and the packages' scripts would make these. Neither runs here.
var (
	rootFiles = map[string]string{
		"etc/hosts":       "127.0.0.1 localhost\n::1 localhost\n",
		"etc/resolv.conf": "",
		"etc/shadow":      "root:*:::::::\n",
	}
	// rootCopies maps each new name to the file that it is a hard link to.
	rootCopies = map[string]string{
		"etc/passwd":        "usr/share/base-passwd/passwd.master",
		"etc/group":         "usr/share/base-passwd/group.master",
		"etc/nsswitch.conf": "usr/share/libc-bin/nsswitch.conf",
		"usr/bin/awk":       "usr/bin/mawk",
	}
	rootDirs = []string{"mnt", "srv", "usr/local/bin"}
)

// root returns the directory with the guest's root file system, and downloads its packages if need be.
func (c cache) root(ctx context.Context, arch string) (string, error) {
	recipe := fmt.Sprint(rootSuite, rootPackages, rootFiles, rootCopies, rootDirs)
	return c.tree("root-"+arch, recipe, func(tree, scratch string) error {
		a, err := newApt(ctx, scratch, arch, rootSuite)
		if err != nil {
			return err
		}
		download := append([]string{"install", "--download-only", "-y"}, rootPackages...)
		if _, err := a.run(ctx, "apt-get", download...); err != nil {
			return err
		}
		if err := a.unpack(ctx, tree); err != nil {
			return err
		}
		for name, original := range rootCopies {
			err = errors.Join(err, os.Link(filepath.Join(tree, original), filepath.Join(tree, name)))
		}
		return errors.Join(err, makeDirs(tree, rootDirs...), writeFiles(tree, rootFiles),
			os.Chmod(tree+"/etc/shadow", 0o640))
	})
}
