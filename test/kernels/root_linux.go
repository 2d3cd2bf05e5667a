package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// What the packages' scripts and the installer would add to a root.
var (
	rootFiles = map[string]string{
		"etc/hosts":       "127.0.0.1 localhost\n::1 localhost\n",
		"etc/resolv.conf": "",
		"etc/shadow":      "root:*:::::::\n",
	}
	rootCopies = map[string]string{
		"etc/passwd":        "usr/share/base-passwd/passwd.master",
		"etc/group":         "usr/share/base-passwd/group.master",
		"etc/nsswitch.conf": "usr/share/libc-bin/nsswitch.conf",
		"usr/bin/awk":       "usr/bin/mawk",
	}
	rootFolders = []string{"mnt", "srv", "usr/local/bin"}
)

func (c cache) root(ctx context.Context, arch string) (string, error) {
	recipe := fmt.Sprint(rootSuite, rootPackages, rootFiles, rootCopies, rootFolders)
	return c.tree("root-"+arch, recipe, func(tree, scratch string) error {
		a, err := newApt(ctx, scratch, arch, rootSuite)
		if err != nil {
			return err
		}
		if _, err := a.run(ctx, "apt-get", append([]string{"install", "--download-only", "-y"}, rootPackages...)...); err != nil {
			return err
		}
		if err := a.unpack(ctx, tree); err != nil {
			return err
		}
		for name, original := range rootCopies {
			err = errors.Join(err, os.Link(filepath.Join(tree, original), filepath.Join(tree, name)))
		}
		return errors.Join(err, makeFolders(tree, rootFolders...), writeFiles(tree, rootFiles), os.Chmod(tree+"/etc/shadow", 0o640))
	})
}
