//go:build darwin || macsim

package doctor

const (
	caveat = "the macOS tier has not yet been run on a Mac by its authors; these probes are the test of it on yours"
	// On macOS a socket name that starts with "@" is an ordinary file.
	hasAbstractSockets = false
	// Without mounts git's config stays readable, and a run says so if that has a credential.
	canMaskGitConfig = false
)

func landlockABI() int { return 0 }

// System describes the kernel for people.
func (r *Report) System() string { return "Darwin " + r.Kernel }
