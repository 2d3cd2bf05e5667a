package spawn

import "golang.org/x/sys/unix"

// The supervisor and its children talk over one SOCK_SEQPACKET pair, which the
// command loses at execve. The kernel attaches the sender's pid to each report.
//
//	supervisor                     children
//	    ◀── reportInit ─────────── pid 1 exists
//	    ◀── reportStarted ──────── every step is done; execve is next
//	    ◀── report…Failed ──────── in place of either, or after both
//	    ─── request ─────────────▶ pid 1 sends a signal
//	    ◀── reportStatus ───────── the command stopped or ended
//	    ◀── end of file ────────── no process is left
type report struct {
	kind  reportKind
	stage stage  // of reportStepFailed
	step  uint32 // of reportStepFailed
	value uint32 // an errno or a wait status
}

type reportKind uint32

const (
	reportInit reportKind = iota + 1
	reportStarted
	reportStepFailed
	reportForkFailed
	reportExecFailed
	reportStatus
)

type request struct {
	kind   requestKind
	signal unix.Signal
}

type requestKind int

const (
	requestRelay     requestKind = iota + 1 // to the command, unless it has had the signal
	requestSignalAll                        // to every process in the namespace
)

type stage uint32

const (
	stageEnter stage = iota
	stageInit
	stageServe
	stageConfine
	stageCount
)
