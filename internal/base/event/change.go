package event

// A Change is what a system call does to a path.
type Change uint8

// The changes that a system call can attempt.
const (
	Write      Change = iota // open or truncate a file that must exist
	Create                   // open with O_CREAT: create the file, or write to the one that exists
	Make                     // create a file or a link that must not exist yet
	MakeFolder               // create a directory
	Adjust                   // change the mode, the owner, the times or the extended attributes
	Remove                   // unlink or rmdir; a rename does this to its source
	Replace                  // what a rename does to its target
)

// NeedsFile reports whether the change fails if nothing exists at its path.
func (c Change) NeedsFile() bool { return c == Write || c == Adjust || c == Remove }

// NeedsFreeName reports whether the change fails if something exists at its path.
func (c Change) NeedsFreeName() bool { return c == Make || c == MakeFolder }

// Fails reports whether the kernel answers the change with ENOENT or EEXIST, whatever the policy says.
func (c Change) Fails(at Place) bool {
	if at.Exists {
		return c.NeedsFreeName()
	}
	return c.NeedsFile()
}

// A Rename is a file's old and new path.
type Rename struct {
	From string `json:"from"`
	To   string `json:"to"`
}
