package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// daemon is the uid and gid of the account that the tests use as an ordinary user. Debian fixes both.
	daemon = 1
)

// delegateCgroup makes the cgroups that systemd makes for a terminal on a desktop, delegates them to daemon, and moves
// this process into the leaf.
func delegateCgroup() error {
	const (
		manager = cgroupRoot + "/user.slice/user-1.slice/user@1.service"
		apps    = manager + "/app.slice"
		leaf    = apps + "/tests.scope"
	)
	err := os.MkdirAll(leaf, 0o755)
	for _, dir := range []string{cgroupRoot, cgroupRoot + "/user.slice", filepath.Dir(manager), manager, apps} {
		err = errors.Join(err, write(dir+"/cgroup.subtree_control", "+cpu +memory +pids"))
	}
	// At the top of a delegated subtree the user gets only these files. The limits there stay root's.
	for _, name := range []string{".", "cgroup.procs", "cgroup.subtree_control", "cgroup.threads"} {
		err = errors.Join(err, os.Chown(filepath.Join(manager, name), daemon, daemon))
	}
	own := func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chown(path, daemon, daemon))
	}
	return errors.Join(err, filepath.WalkDir(apps, own), write(leaf+"/cgroup.procs", "0"))
}
