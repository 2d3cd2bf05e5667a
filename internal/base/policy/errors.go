package policy

// An Error is a mistake in a policy or a flag.
type Error struct {
	Origin Origin
	Cause  string
	// Hint says what to write instead.
	Hint string
}

func (e *Error) Error() string {
	if e.Origin.Source == "" {
		return e.Cause
	}
	return e.Origin.Place() + ": " + e.Cause
}

func Mistake(origin Origin, cause, hint string) error {
	return &Error{Origin: origin, Cause: cause, Hint: hint}
}
