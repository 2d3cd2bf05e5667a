package spawn

import "golang.org/x/sys/unix"

// The supervisor and its children talk over one SOCK_SEQPACKET pair, which the
// command loses at execve. The kernel attaches the sender's pid to each report.
//
//	supervisor                        children
//	    ─── requestSteps ───────────▶ the first child takes them; a helper then forks init
//	    ◀── reportInit ────────────── init exists
//	    ─── requestSteps, … ────────▶ init takes them
//	    ─── requestTry ─────────────▶ the same, but it survives a failure
//	    ◀── reportTried ───────────── and says how it went
//	    ─── requestLaunch ──────────▶ init forks the command, which takes them
//	    ◀── reportStarted ─────────── every step is done; execve is next
//	    ─── requestRelay, … ────────▶ init sends a signal
//	    ◀── reportStatus ──────────── the command stopped or ended
//	    ◀── end of file ───────────── no process is left
//
// A child that fails reports why, and exits.
type report struct {
	kind  reportKind
	step  uint32 // This is the number of the step that failed.
	value uint32 // This is an errno or a wait status.
}

type reportKind uint32

const (
	reportInit reportKind = iota + 1
	reportTried
	reportStarted
	reportStatus
	reportStepFailed
	reportProcessFailed
	reportExecFailed
)

// A request is a message to the children. Its pointers lead into the arena, which they share with the supervisor.
type request struct {
	kind   requestKind
	ops    []op
	exec   execution
	signal unix.Signal
}

type requestKind int

const (
	requestSteps requestKind = iota + 1
	requestTry
	requestLaunch
	requestRelay     // Signal the command, unless it has had the signal already.
	requestSignalAll // Signal every process in the pid namespace.
)

const maxArgs = 6

// An op is a step as the child reads it.
type op struct {
	trap   uintptr
	args   [maxArgs]uintptr
	result uintptr
	// copyTo is the address of a struct's field that needs the result too, or 0.
	copyTo uintptr
	number uint32
	// tolerated has the errors after which the steps go on. Every errno fits in a byte.
	tolerated [2]uint8
	// indirect has a bit for each argument that is the address of an earlier result.
	indirect    uint8
	hasFallback bool
}

// An execution is the addresses of three arrays of strings, each ending in 0.
// The word before argv is the shell for a script that has no #! line.
type execution struct{ programs, argv, env uintptr }
