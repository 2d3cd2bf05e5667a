package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A cache is the directory of unpacked kernels and root file systems. Concurrent runs may share it.
type cache string

func openCache() (cache, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, "cordon-kernels")
	return cache(dir), os.MkdirAll(dir, 0o755)
}

// scratch makes a temporary directory on the cache's file system, so that its files can be hard-linked there.
func (c cache) scratch() (string, error) { return os.MkdirTemp(string(c), "scratch-") }

// tree returns a cached directory, and calls fill to make it if it is missing. recipe describes the content: its hash
// is part of the directory's name, so a changed recipe gives a new directory.
func (c cache) tree(name, recipe string, fill func(tree, scratch string) error) (string, error) {
	path := filepath.Join(string(c), fmt.Sprintf("%s-%.6x", name, sha256.Sum256([]byte(recipe))))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	fmt.Println("fetching", name)
	scratch, err := c.scratch()
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := fill(scratch+"/tree", scratch); err != nil {
		return "", err
	}
	if err := os.Rename(scratch+"/tree", path); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return path, nil
}

func makeDirs(parent string, names ...string) (err error) {
	for _, name := range names {
		err = errors.Join(err, os.MkdirAll(filepath.Join(parent, name), 0o755))
	}
	return err
}

func writeFiles(parent string, files map[string]string) (err error) {
	for name, content := range files {
		err = errors.Join(err, makeDirs(parent, filepath.Dir(name)),
			os.WriteFile(filepath.Join(parent, name), []byte(content), 0o644))
	}
	return err
}
