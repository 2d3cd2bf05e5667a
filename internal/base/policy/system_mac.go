//go:build darwin || macsim

package policy

// ThisSystem is the one that cordon is built for. The tag macsim lets tests run the code for macOS on Linux.
const ThisSystem = MacOS
