package hint

// A Error is an error with advice on what to do about it.
type Error struct {
	Err  error
	Hint string
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Wrap returns err with advice on what to do about it.
func Wrap(err error, advice string) error { return &Error{Err: err, Hint: advice} }
