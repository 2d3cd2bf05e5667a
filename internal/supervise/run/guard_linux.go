package run

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/enforce/mountns"
	"cordon/internal/enforce/spawn"
	"cordon/internal/supervise/guard"
)

// checkInterval is how often the guard looks at the protected paths.
const checkInterval = 50 * time.Millisecond

// A view is the supervisor's hold on the command's files.
type view struct{ namespace, root int }

// receive gets the descriptors that [mountns.SendView] sends. If pid 1 has failed instead, they are -1.
func (v *view) receive(socket int) error {
	var errs [2]error
	v.namespace, errs[0] = receiveDescriptor(socket)
	v.root, errs[1] = receiveDescriptor(socket)
	return errors.Join(errs[:]...)
}

// cover has a child mount a rule anew, as no thread of this process can enter the namespaces.
func (v *view) cover(rule policy.Rule, folder int) error {
	user, err := unix.IoctlRetInt(v.namespace, unix.NS_GET_USERNS)
	if err != nil {
		return fmt.Errorf("cannot find the run's user namespace: %w", err)
	}
	defer unix.Close(user)
	return spawn.Run(slices.Concat(enterUser(user), mountns.Cover(rule, v.namespace, folder)))
}

func (v *view) close() { _, _ = unix.Close(v.root), unix.Close(v.namespace) }

// patrol has the guard check the files until stop is closed, or it fails.
func patrol(guard *guard.Guard, stop <-chan struct{}) error {
	ticker := time.NewTicker(checkInterval)
	defer ticker.Stop()
	for {
		select {
		case <-stop:
			return nil
		case <-ticker.C:
			if err := guard.Check(); err != nil {
				return err
			}
		}
	}
}
