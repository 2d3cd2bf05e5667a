// Package spawn starts a command behind a list of prepared system calls.
//
// The walls describe their set-up as [Step] values. A [Tree] runs them in forked
// children that never return to the Go runtime, so Go boots only once and a
// child, being single-threaded, may make or enter a user namespace.
//
//	supervisor ─fork─▶ pid 1 ─fork─▶ command
//	                   Start,        Launch, then execve
//	                   Prepare
//
// Steps are sent in batches, so the kernel works on one while the supervisor
// works out the next. To enter another run's user namespace takes a helper before
// pid 1, which hands pid 1 to the supervisor as a child and exits. Without
// namespaces, a subreaper stands in for pid 1.
package spawn
