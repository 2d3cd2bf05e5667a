package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var testFunction = regexp.MustCompile(`(?m)^func (Test\w+)\(\w+ \*testing\.T\)`)

// tests returns the names that the suite picks.
func (s suite) tests() ([]string, error) {
	picked, err := testsNamed(s.folder, s.pick)
	if err != nil {
		return nil, err
	}
	omitted, err := testsNamed(s.folder, s.omit)
	return slices.DeleteFunc(picked, func(name string) bool { return slices.Contains(omitted, name) }), err
}

// testsNamed refuses an entry that names nothing, so that renaming cannot drop a test unseen.
func testsNamed(folder string, entries []string) ([]string, error) {
	var names []string
	for _, entry := range entries {
		files, isName := entry, !strings.HasSuffix(entry, ".go")
		if isName {
			files = "*_test.go"
		}
		found, err := testsIn(filepath.Join(folder, files))
		if err != nil {
			return nil, err
		}
		if isName {
			found = slices.DeleteFunc(found, func(name string) bool { return name != entry })
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s names no test in %s", entry, folder)
		}
		names = append(names, found...)
	}
	return names, nil
}

func testsIn(pattern string) ([]string, error) {
	files, err := filepath.Glob(pattern)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		for _, match := range testFunction.FindAllSubmatch(source, -1) {
			names = append(names, string(match[1]))
		}
	}
	return names, nil
}
