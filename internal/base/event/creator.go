package event

// A Creator is a [Process] that knows how it has asked for a new file.
type Creator interface {
	// CreatesExclusively reports whether its call is an open with O_CREAT and O_EXCL, as that of mkstemp is.
	CreatesExclusively() bool
}
