package event

// A Change is what a call does to a path.
type Change uint8

// The changes that a call can attempt.
const (
	Write  Change = iota // a file that exists
	Create               // a file, or write the one that exists
	Make                 // a file or a link that does not exist yet
	MakeFolder
	Adjust  // the mode, owner, times or attributes
	Remove  // as a rename does to its source
	Replace // as a rename does to its target
)

func (c Change) NeedsFile() bool { return c == Write || c == Adjust || c == Remove }

// Fails reports whether the change comes to nothing, for what is or is not there.
func (c Change) Fails(at Place) bool {
	return c.NeedsFile() && !at.Exists || (c == Make || c == MakeFolder) && at.Exists
}

// A Rename is a file's old and new path.
type Rename struct {
	From string `json:"from"`
	To   string `json:"to"`
}
