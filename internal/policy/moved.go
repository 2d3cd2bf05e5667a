package policy

// Moved says where the reduced tier has put the command's own folders.
type Moved struct{}
