package tier

// Traps is empty on macOS, which has no seccomp.
type Traps struct{}

// Handles is empty on macOS, where the supervisor neither guards nor watches a command.
type Handles struct{}
