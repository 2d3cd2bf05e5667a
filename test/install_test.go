package test

import (
	"os"
	"os/exec"
	"testing"

	"cordon/test/world"
)

func TestInstall(t *testing.T) {
	t.Parallel()
	w := world.Own(t)
	prefix := w.Top + "/a prefix"
	for range 2 { // the second time is an upgrade
		cmd := exec.Command("sh", "../install.sh")
		cmd.Env = append(os.Environ(), "PREFIX="+prefix)
		w.Finish(cmd).Works().Says("add " + prefix + "/bin to your PATH")
	}
	w.Setenv("PATH", prefix+"/bin:/usr/bin:/bin")
	w.Write("~/secret", world.Secret)
	w.Bare(`ls -A "` + prefix + `/bin"; cordon-shell 'test -e ~/secret || echo confined' 2> /dev/null`).Prints("cordon\ncordon-shell\nconfined\n")
}

func TestDemo(t *testing.T) {
	w := world.Ordinary(t)
	script, err := os.ReadFile("demo.sh")
	w.Check(err)
	w.Bare("sh " + w.Write("demo.sh", string(script)) + " " + world.Bin + "/cordon").
		Works().Says("apple\npear").Says("No such file").Says("~/.aws/credentials: hidden")
}
