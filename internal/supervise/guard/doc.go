// Package guard protects the files that mounts and Landlock cannot: protected paths that do not exist yet, the hooks
// and config of repositories that a command makes or changes, and protected files that the host replaces during a
// run. It offers each change to package units, which holds those to protected paths, and to package lostwork.
//
// The guard works in two ways. It judges each system call that changes a file, while the seccomp listener holds the
// call. A program that races can get past such a verdict, because the kernel resolves the path again afterwards. So
// the guard also checks the files themselves, during the run and after it, and warns of what it finds. It leaves such
// a file as it is, since it may be the user's.
//
// It keeps the masked copies of secret files current, and keeps git from recording them: see masks_linux.go.
//
// Start at [New] and [Guard.Check] in guard_linux.go, then read calls_linux.go, which has the order of the verdicts.
// view_linux.go is the one place where a run with a mount namespace differs from a run without. What git executes or
// obeys is known to package gitrepo.
package guard
