package event

// An Addressee is a [Process] that can be shown a note while it runs. An agent that runs inside cordon needs that: its
// model cannot wait for the notes at the end of the run.
type Addressee interface {
	// Teller returns the way to the process. Unlike a Process, that stays valid, and any goroutine may use it.
	Teller() Teller
}

// A Teller leads to one process.
type Teller interface {
	// Tell writes a line to the process's standard error, if it can.
	Tell(line string)
}
