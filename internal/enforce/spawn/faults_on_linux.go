//go:build faults

package spawn

import (
	"fmt"
	"os"
	"strconv"
)

// injectFault turns the step whose number is in $FAIL into a system call that no kernel has, and prints its purpose.
func injectFault(step *Step, o *op) {
	if os.Getenv("FAIL") == strconv.Itoa(int(o.number)) {
		o.trap = 9999
		fmt.Fprintln(os.Stderr, "failing:", step.Purpose)
	}
}
