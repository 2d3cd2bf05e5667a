package world

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"testing"
)

const isMac = false

// asOnMac is the directory in Bin with a cordon that is built to act as on macOS, and with fakes of the macOS programs
// that it runs. Only this file knows how that build is made.
const asOnMac = "/mac"

var buildAsOnMac = sync.OnceValue(func() error {
	dir := Bin + asOnMac
	err := build(runtime.GOARCH, "-tags=macsim", "-ldflags=-X cordon/darwin.tools="+dir, "-o", dir+"/",
		"cordon/cmd/cordon", "cordon/test/fakemac")
	if err != nil {
		return err
	}
	return errors.Join(os.Link(dir+"/fakemac", dir+"/sandbox-exec"), os.Link(dir+"/fakemac", dir+"/log"))
})

// Seatbelt makes a world for the seatbelt tier. On Linux that tier confines nothing; see test/fakemac.
func Seatbelt(t *testing.T) *World {
	t.Helper()
	w := Own(t)
	w.Check(buildAsOnMac())
	w.bin, w.Reduced, w.isSeatbelt = Bin+asOnMac, true, true
	w.Setenv("PATH", w.bin+":"+w.Getenv("PATH"))
	return w
}
