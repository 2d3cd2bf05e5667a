package policy

// An Error is a mistake in a policy or a flag, which the user has to correct.
type Error struct {
	// Origin is where the mistake was made. It is the zero value if no one setting is to blame.
	Origin Origin
	// Cause says what is wrong.
	Cause string
	// Hint says what to do about it.
	Hint string
}

// Error returns the cause, after the file and line or the flag if those are known. It leaves out the hint.
func (e *Error) Error() string {
	if e.Origin.IsZero() {
		return e.Cause
	}
	return e.Origin.Place() + ": " + e.Cause
}

// Mistake returns an [*Error].
func Mistake(origin Origin, cause, hint string) error {
	return &Error{Origin: origin, Cause: cause, Hint: hint}
}
