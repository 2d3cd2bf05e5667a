// Package spawn starts a command behind a list of prepared system calls.
//
// Each wall describes its set-up as [Step] values (step.go). A [Tree] (tree_linux.go) has forked children make those
// calls (child_linux.go). The children never return to the Go runtime. So Go starts only once, and each child has the
// single thread that the kernel requires of a process that makes or enters a user namespace.
//
//	supervisor ──fork──▶ init ──fork──▶ command
//	                     takes the      takes the steps of Launch,
//	                     steps of Start then calls execve
//	                     and Prepare
//
// init is pid 1 of the command's pid namespace (init_linux.go). Where there are no namespaces, it is a subreaper
// instead (reaper_linux.go). To enter another run's user namespace takes one more process, a helper: that enters the
// namespace, forks init as a child of the supervisor, and exits.
package spawn
