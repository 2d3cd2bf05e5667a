package policy

// Watch says which of a command's system calls the supervisor observes. Each level includes those before it.
// Its numeric values are part of [Spec.Digest].
type Watch uint8

// The levels of the watch.
const (
	WatchOff   Watch = iota // Nothing is observed.
	WatchLight              // Programs that start, and connections, are observed.
	WatchFull               // So are changes to files, and system calls that are refused.
	WatchReads              // So are reads. This level is for `cordon learn`, and no policy can ask for it.
)

// WatchNames has the name of each level.
var WatchNames = []string{"off", "light", "full", "full, and reads"}

// String returns the level's name.
func (w Watch) String() string { return WatchNames[w] }

// ParseWatch returns the level that a policy means by name, and reports whether a policy may ask for such a level.
func ParseWatch(name string) (Watch, bool) {
	for level := WatchOff; level <= WatchFull; level++ {
		if level.String() == name {
			return level, true
		}
	}
	return WatchOff, false
}
