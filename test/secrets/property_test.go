//go:build linux

package secrets

// The flags that TestMain sets are this package's.
import _ "pgregory.net/rapid"
