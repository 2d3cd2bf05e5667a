package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A cache is the folder of unpacked packages, which concurrent runs may share.
type cache string

func openCache() (cache, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, "cordon-kernels")
	return cache(dir), os.MkdirAll(dir, 0o755)
}

// scratch makes a folder into which the cache's files can be linked.
func (c cache) scratch() (string, error) { return os.MkdirTemp(string(c), "scratch-") }

// tree returns the folder that fill makes, and calls fill only once for a recipe.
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

func makeFolders(parent string, names ...string) (err error) {
	for _, name := range names {
		err = errors.Join(err, os.MkdirAll(filepath.Join(parent, name), 0o755))
	}
	return err
}

func writeFiles(parent string, files map[string]string) (err error) {
	for name, content := range files {
		err = errors.Join(err, makeFolders(parent, filepath.Dir(name)), os.WriteFile(filepath.Join(parent, name), []byte(content), 0o644))
	}
	return err
}
