// Package hint helps to tell the user what to do about an error. It attaches advice to an error, and finds the word
// that a misspelled one was meant to be.
package hint

// An Error is an error with advice on what to do about it.
type Error struct {
	Err  error
	Hint string
}

// Error returns the text of the wrapped error, without the advice.
func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns the wrapped error.
func (e *Error) Unwrap() error { return e.Err }

// Wrap returns err with advice on what to do about it.
func Wrap(err error, advice string) error { return &Error{Err: err, Hint: advice} }
