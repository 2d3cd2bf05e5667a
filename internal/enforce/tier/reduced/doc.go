// Package reduced is the reduced tier, for Linux without user namespaces, as on stock Ubuntu and in most containers.
//
// The command runs among the host's own files, processes and sockets. Landlock alone confines its files. The seccomp
// filter refuses the calls that a namespace would have contained, unless the supervisor has checked or made them
// (internal/supervise/emulate). Start reading at makePlan in plan_linux.go.
package reduced
