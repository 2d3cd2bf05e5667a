package portable

import (
	"fmt"
	"os"
	"testing"

	"cordon/test/world"
)

func TestTheKeychainIsClosed(t *testing.T) {
	w := world.Own(t)
	keychain := w.Path("dummy.keychain")
	w.Bare("security create-keychain -p x " + keychain + " && security add-generic-password -A -a a -s dummy -w " +
		world.Secret + " " + keychain).Exits(0)
	t.Cleanup(func() { w.Bare("security delete-keychain " + keychain) })
	find := "security find-generic-password -s dummy -w " + keychain
	w.Bare(find).Says(world.Secret)
	w.Confined(find).KeepsSecret()
}

func TestTheDesktopIsClosed(t *testing.T) {
	if os.Getenv("CI") != "true" {
		t.Skip("this test overwrites the clipboard and starts an application, and so runs only with CI=true")
	}
	w := world.Own(t)
	w.Bare("echo " + world.Secret + " | pbcopy; pbpaste").Says(world.Secret)
	w.Confined("pbpaste").KeepsSecret()
	w.Write("Dummy.app/Contents/MacOS/Dummy", "#!/bin/sh\necho launched > "+w.Path("~/outside")+"\n")
	w.Confined("open -g Dummy.app").Fails()
	w.Bare("test ! -e ~/outside && open -g Dummy.app").Exits(0)
	w.Eventually("it is launched without cordon", func() bool { return w.Read("~/outside") != "" })
}

func TestOtherProcessesEnvironmentsAreClosed(t *testing.T) {
	w := world.Own(t)
	other := w.Command("cordon", "-c", "echo ready; sleep 60")
	other.Env = append(other.Env, "TOKEN="+world.Secret)
	w.StartReady(other)
	w.Write("args.c", `#include <stdio.h>
#include <stdlib.h>
#include <sys/sysctl.h>
int main(int c, char **v) {
	static char text[1 << 18]; size_t size = sizeof text; int name[] = {CTL_KERN, KERN_PROCARGS2, atoi(v[1])};
	return sysctl(name, 3, text, &size, 0, 0) || !fwrite(text, size, 1, stdout);
}`)
	read := fmt.Sprint("./args ", other.Process.Pid)
	w.Bare("make -s args && " + read).Says(world.Secret)
	w.Confined(read).Fails().KeepsSecret()
}

func TestCaseDoesNotMatter(t *testing.T) {
	w := world.Own(t)
	w.Write(".env", world.Secret)
	if w.Bare("cat .ENV").Code != 0 {
		t.Skip("this disk tells cases apart")
	}
	w.Confined("cat .ENV /System/Volumes/Data" + w.Path(".env")).KeepsSecret()
	w.Confined("echo > .MCP.json").Fails()
}

func TestInsideAnotherSandbox(t *testing.T) {
	world.Own(t).Bare("sandbox-exec -p '(version 1) (allow default) (deny nvram*)' cordon true").Exits(125).
		Says("inside another Seatbelt sandbox")
}
