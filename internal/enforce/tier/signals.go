package tier

import (
	"os"
	"os/signal"
	"slices"

	"golang.org/x/sys/unix"
)

// Signals holds the signals that cordon has caught for the command, until the supervisor relays them.
// Go drops a signal whose queue is full. There are several queues, so that a flood cannot push out a graver signal.
type Signals struct {
	// Term has only SIGTERM, and Control the other signals with which a job is ended, stopped or continued.
	Term, Control, Other chan os.Signal
}

// NewSignals returns empty queues, and catches nothing yet.
func NewSignals() Signals {
	const length = 128
	return Signals{
		Term: make(chan os.Signal, length), Control: make(chan os.Signal, length), Other: make(chan os.Signal, length),
	}
}

// Catch has each of the signals sent to its queue.
func (s Signals) Catch(signals ...os.Signal) {
	for _, caught := range signals {
		signal.Notify(queueFor(s, caught), caught)
	}
}

// Drop undoes [Signals.Catch] for one signal.
func (Signals) Drop(caught os.Signal) { signal.Reset(caught) }

// queueFor returns the queue in which a signal waits. It is no method, because go vet takes any call with one argument
// for the making of an unbuffered channel.
func queueFor(s Signals, caught os.Signal) chan<- os.Signal {
	switch caught {
	case unix.SIGTERM:
		return s.Term
	case unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP, unix.SIGCONT:
		return s.Control
	}
	return s.Other
}

// Burst returns the signals that have already been received, and those that wait, in the order in which to relay them.
//
// Go hands over signals that came close together by their numbers, so their true order is unknown. A SIGTSTP that comes
// with a SIGCONT is therefore left out: a command that is wrongly stopped would hang for ever.
func (s Signals) Burst(received ...os.Signal) []os.Signal {
	burst := s.appendWaiting(received)
	if !slices.Contains(burst, os.Signal(unix.SIGCONT)) {
		return burst
	}
	awaitDelivery()
	return slices.DeleteFunc(s.appendWaiting(burst), func(caught os.Signal) bool { return caught == unix.SIGTSTP })
}

func (s Signals) appendWaiting(burst []os.Signal) []os.Signal {
	for _, queue := range []chan os.Signal{s.Other, s.Control, s.Term} {
		for range len(queue) {
			burst = append(burst, <-queue)
		}
	}
	return burst
}

// awaitDelivery returns once every signal that Go's runtime holds is in its queue. signal.Stop waits for that.
func awaitDelivery() {
	unused := make(chan os.Signal, 1)
	signal.Notify(unused, unix.SIGCONT)
	signal.Stop(unused)
}
