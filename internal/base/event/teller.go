package event

// A Teller is a [Process] that can be shown a note while it runs. An agent that runs inside cordon needs that: its
// model cannot wait for the notes at the end of the run.
type Teller interface {
	// Tell writes a line to the process's standard error, if it can.
	Tell(line string)
}
