//go:build !darwin && !macsim

package policy

// ThisSystem is the one that cordon is built for.
const ThisSystem = Linux
