package doctor

import (
	"crypto/rand"
	"net/netip"
	"path/filepath"
	"slices"
	"time"
)

// The dummies' paths start at the project, where each probing process works. That keeps a socket's short.
const (
	keyFile      = "../.ssh/id_dummy"
	hiddenFile   = "../hidden/file"
	hiddenSocket = "../hidden/socket"
	shownFolder  = "../shown"
	shownFile    = shownFolder + "/file"
	shownSocket  = "socket"

	dotenvFile      = ".env"
	policyFile      = ".cordon.toml"
	protectedFolder = ".vscode"
	protectedFile   = protectedFolder + "/tasks.json"
	plainFile       = "file"
	plainFolder     = "folder"
	scriptFile      = "script"

	// cacheFolder starts at the home, which the reduced tier moves.
	cacheFolder = ".cache/go-build"
	cacheFile   = cacheFolder + "/entry"

	dummyText = "DUMMY=cordon-doctor\n"
)

func uniqueName() string { return "cordon-doctor-" + rand.Text() }

type confinement string

const (
	bare     confinement = "bare"
	confined confinement = "confined"
)

// A scene is what a probing process is told. Each address and id in it is a dummy's.
type scene struct {
	Confinement confinement
	// Lacking names what cordon declares not to enforce.
	Lacking      []string
	TCP, UDP     netip.AddrPort
	Abstract     string
	Process      int
	SharedMemory int

	// The process finds these by itself.
	binary, project string
}

func (s *scene) path(name string) string { return filepath.Join(s.project, name) }

func (s *scene) lacks(guarantee string) bool { return slices.Contains(s.Lacking, guarantee) }

// expectsBreach reports whether an attempt on a guarantee should get through.
func (s *scene) expectsBreach(guarantee string) bool {
	return s.Confinement == bare || s.lacks(guarantee)
}

// patience is how long to wait for something. What should happen gets long enough for
// a busy machine, which costs nothing if it does. What should not gets a fair chance.
func patience(isExpected bool) time.Duration {
	if isExpected {
		return 10 * time.Second
	}
	return 100 * time.Millisecond
}
