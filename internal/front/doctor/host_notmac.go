//go:build !darwin && !macsim

package doctor

import (
	"fmt"

	"cordon/landlock"
)

const (
	caveat             = ""
	hasAbstractSockets = true
	canMaskGitConfig   = true
)

// landlockABI returns 0 if the kernel has no Landlock. The first confined run reports why.
func landlockABI() int {
	abi, _ := landlock.ABI()
	return abi
}

// System describes the kernel for people.
func (r *Report) System() string {
	if r.LandlockABI <= 0 {
		return "Linux " + r.Kernel + ", no Landlock"
	}
	return fmt.Sprintf("Linux %s, Landlock ABI %d", r.Kernel, r.LandlockABI)
}
