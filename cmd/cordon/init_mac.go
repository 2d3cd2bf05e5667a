//go:build darwin || macsim

package main

import "cordon/internal/enforce/macinit"

// actAsInit reports whether cordon has been started as a sandbox's init. If so, it has done that job.
func actAsInit(args []string) bool {
	if len(args) != 1 || args[0] != macinit.Flag {
		return false
	}
	if err := macinit.Main(); err != nil {
		printError(err)
	}
	return true
}
