package world

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"testing"
)

const isMac = false

// asOnMac is the folder in Bin with a cordon that takes this system for macOS, and the stand-ins for macOS's programs.
const asOnMac = "/mac"

var buildAsOnMac = sync.OnceValue(func() error {
	dir := Bin + asOnMac
	return errors.Join(
		build(runtime.GOARCH, "-tags=macsim", "-ldflags=-X cordon/darwin.tools="+dir, "-o", dir+"/", "cordon/cmd/cordon", "cordon/test/standin"),
		os.Link(dir+"/standin", dir+"/sandbox-exec"), os.Link(dir+"/standin", dir+"/log"))
})

// Seatbelt makes a world for the seatbelt tier. Here that has no walls; see test/standin.
func Seatbelt(t *testing.T) *World {
	t.Helper()
	w := Own(t)
	w.Check(buildAsOnMac())
	w.bin, w.Reduced, w.isSeatbelt = Bin+asOnMac, true, true
	w.Setenv("PATH", w.bin+":"+w.Getenv("PATH"))
	return w
}
