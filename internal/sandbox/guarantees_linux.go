package sandbox

const tierFull = "full"

// The versions of Landlock's ABI that a guarantee depends on.
const (
	abiScopes      = 6
	abiUnixSockets = 9
)

// guarantees lists what a run may lack, under the names that results use.
// docs/threat-model.md describes each.
var guarantees = []struct {
	name  string
	holds func(*caller) bool
}{
	{"sockets_in_granted_folders", func(c *caller) bool { return c.landlockABI >= abiUnixSockets }},
	{"signals_through_terminal", func(c *caller) bool { return c.landlockABI >= abiScopes }},
	{"process_limit", func(c *caller) bool { return c.uid != 0 }},
	{"root_only_files", func(c *caller) bool { return c.uid != 0 }},
	{"watch", func(*caller) bool { return false }},
}

func (c *caller) notEnforced() []string {
	var missing []string
	for _, g := range guarantees {
		if !g.holds(c) {
			missing = append(missing, g.name)
		}
	}
	return missing
}
