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

// tests returns the names of the tests that the suite picks and does not omit.
func (s suite) tests() ([]string, error) {
	picked, err := testsNamed(s.dir, s.pick)
	if err != nil {
		return nil, err
	}
	omitted, err := testsNamed(s.dir, s.omit)
	return slices.DeleteFunc(picked, func(name string) bool { return slices.Contains(omitted, name) }), err
}

// testsNamed returns the tests that a suite's entries stand for. An entry that matches no test is an error, so that
// renaming a test or a file cannot silently drop it.
func testsNamed(dir string, entries []string) ([]string, error) {
	var names []string
	for _, entry := range entries {
		files, isName := entry, !strings.HasSuffix(entry, ".go")
		if isName {
			files = "*_test.go"
		}
		found, err := testsIn(filepath.Join(dir, files))
		if err != nil {
			return nil, err
		}
		if isName {
			found = slices.DeleteFunc(found, func(name string) bool { return name != entry })
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s names no test in %s", entry, dir)
		}
		names = append(names, found...)
	}
	return names, nil
}

// testsIn returns the names of the tests in the files that match a pattern.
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
