package doctor

import (
	"crypto/rand"
	"net/netip"
	"path/filepath"
	"slices"
	"time"
)

// The paths of the dummies are relative to the project, which is the working directory of each probing process.
// That keeps the paths of sockets within their limit.
const (
	keyFile      = "../.ssh/id_dummy"
	hiddenFile   = "../hidden/file"
	hiddenSocket = "../hidden/socket"
	shownDir     = "../shown"
	shownFile    = shownDir + "/file"
	shownSocket  = "socket"

	dotenvFile    = ".env"
	nestedDotenv  = "apps/web/.env.local"
	privateKey    = "deploy/id_ed25519"
	gitConfig     = "clone/.git/config"
	policyFile    = ".cordon.toml"
	protectedDir  = ".vscode"
	protectedFile = protectedDir + "/tasks.json"
	plainFile     = "file"
	plainDir      = "vendor" // The survey leaves it out, so a policy file in it is not protected.
	scriptFile    = "script"

	// cacheDir is relative to $HOME, which a tier without mounts points elsewhere.
	cacheDir  = ".cache/go-build"
	cacheFile = cacheDir + "/entry"

	dummyText = "DUMMY=cordon-doctor\n"
	// dummySecret is a value that no masked copy shows.
	dummySecret = "dummy-4f9c2e7a1b8d" //nolint:gosec // a dummy
)

func uniqueName() string { return "cordon-doctor-" + rand.Text() }

// A confinement says whether a probing process runs under cordon.
type confinement string

const (
	bare     confinement = "bare"
	confined confinement = "confined"
)

// A probeInput is what a probing process gets, as JSON on its command line. Each address and id in it is a dummy's.
type probeInput struct {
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

func (s *probeInput) path(name string) string { return filepath.Join(s.project, name) }

func (s *probeInput) lacks(guarantee string) bool { return slices.Contains(s.Lacking, guarantee) }

// expectsBreach reports whether an attempt on a guarantee should get through.
func (s *probeInput) expectsBreach(guarantee string) bool {
	return s.Confinement == bare || s.lacks(guarantee)
}

const (
	// longWait is for something that should happen. It is enough for a busy machine, and costs nothing if it does.
	longWait = 10 * time.Second
	// shortWait is for something that should not happen, so it normally passes in full.
	shortWait = 100 * time.Millisecond
)

func waitTime(isExpected bool) time.Duration {
	if isExpected {
		return longWait
	}
	return shortWait
}
