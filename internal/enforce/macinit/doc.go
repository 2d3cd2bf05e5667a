// Package macinit does the job of pid 1 on macOS, which has no pid namespace. On Linux the package is empty.
//
// init is cordon's own binary, started under the Seatbelt profile (init_mac.go). That it speaks at all shows that the
// profile is in force. It starts the command, and reports how that ends. The profile lets it signal only the processes
// of its own sandbox, so it can also tell the supervisor which processes are the command's, whoever their parents are
// by now (tree_mac.go). The command can kill init, which ends the run.
package macinit
