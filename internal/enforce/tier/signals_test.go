package tier

import (
	"os"
	"os/signal"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestAStopThatComesWithAContinueIsLeftOut(t *testing.T) {
	for _, c := range []struct{ sent, want []os.Signal }{
		{[]os.Signal{unix.SIGTSTP}, []os.Signal{unix.SIGTSTP}},
		{[]os.Signal{unix.SIGTSTP, unix.SIGCONT}, []os.Signal{unix.SIGCONT}},
		{[]os.Signal{unix.SIGCONT, unix.SIGTSTP, unix.SIGINT}, []os.Signal{unix.SIGCONT, unix.SIGINT}},
	} {
		signals := NewSignals()
		for _, sent := range c.sent[1:] {
			queueFor(signals, sent) <- sent
		}
		if got := signals.Burst(c.sent[0]); !slices.Equal(got, c.want) {
			t.Errorf("%v: got %v, want %v", c.sent, got, c.want)
		}
	}
}

func TestAFloodDoesNotPushOutSIGTERM(t *testing.T) {
	signals := NewSignals()
	signals.Catch(unix.SIGUSR1, unix.SIGINT, unix.SIGTERM)
	defer signal.Reset(unix.SIGUSR1, unix.SIGINT, unix.SIGTERM)
	for _, flood := range []os.Signal{unix.SIGUSR1, unix.SIGINT} {
		for queue := queueFor(signals, flood); len(queue) < cap(queue); {
			queue <- flood
		}
	}
	if err := unix.Kill(os.Getpid(), unix.SIGTERM); err != nil {
		t.Fatal(err)
	}
	select {
	case <-signals.Term:
	case <-time.After(5 * time.Second):
		t.Error("the SIGTERM is lost")
	}
}
