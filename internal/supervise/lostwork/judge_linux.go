// Package lostwork refuses the changes by which a program would lose work because the sandbox hides something from it.
//
// misled_linux.go keeps git from cleaning up after what only looks missing. unsaved_linux.go refuses the writes to a
// private directory that were meant for the host's.
package lostwork

import (
	"path/filepath"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

// A Judge judges the calls of one run. One goroutine at a time may use it.
type Judge struct {
	spec  *policy.View
	store event.Store
	// kindOf returns the S_IFMT bits of what the command has at a path. looksMissing reports whether its lstat fails.
	kindOf       func(path string) uint32
	looksMissing func(path string) bool
	// refusedMoves maps the source of each refused rename into /dev/shm to its target.
	refusedMoves map[string]string
}

// New returns the Judge of a run. The two functions look at the files as the command sees them.
func New(spec *policy.View, store event.Store, kindOf func(string) uint32, looksMissing func(string) bool) *Judge {
	return &Judge{spec: spec, store: store, kindOf: kindOf, looksMissing: looksMissing, refusedMoves: map[string]string{}}
}

func (j *Judge) isWritable(path string) bool { return j.spec.Decide(path).Access == policy.Writable }

func (j *Judge) isVisible(path string) bool { return j.spec.Decide(path).Access.ShowsHost() }

func (j *Judge) isPrivate(path string) bool {
	_, isPrivate := j.spec.PrivateDir(path)
	return isPrivate
}

// IsProgram reports whether a command line is that of the program with this name.
func IsProgram(argv []string, name string) bool {
	return len(argv) > 0 && filepath.Base(argv[0]) == name
}
