//go:build linux

package test

import (
	"os"
	"testing"

	"cordon/test/world"
)

// This test mounts NTFS through FUSE. Like WSL's drives and Docker Desktop's shares, it finds a file under any
// capitalization, while the kernel takes each of those for another file.
func TestAFileSystemThatIgnoresCaseIsRefused(t *testing.T) {
	if _, err := os.Stat("/dev/fuse"); err != nil || os.Geteuid() != 0 {
		world.Missing(t, "root and /dev/fuse")
	}
	world.EachTier(t, world.Own, func(w *world.World) {
		w.Setenv("PATH", w.Getenv("PATH")+":/usr/sbin:/sbin")
		w.Need("mkntfs", "lowntfs-3g", "unshare")
		w.Setenv("SECRET", world.Secret)
		w.Bare("truncate -s 8M ~/image && mkntfs -FQq ~/image && mkdir ~/drive").Exits(0)
		onDrive := func(script string) world.Outcome {
			w.Setenv("SCRIPT", script)
			// In a pid namespace of its own, the FUSE server is killed when the script ends.
			return w.Bare(`unshare -mpf --mount-proc bash -c 'lowntfs-3g -o ignore_case ~/image ~/drive || exit 99
				(cd ~/drive; eval "$SCRIPT"); status=$?; umount ~/drive; exit $status'`)
		}
		const refusal = "is on a file system that ignores case"
		onDrive("cordon touch .MCP.json").Exits(125).Says(refusal)
		onDrive("ls -A").Prints("")
		onDrive("mkdir p empty; echo $SECRET > p/.env; cat p/.ENV").Prints(world.Secret + "\n")
		onDrive("cd p; cordon cat .ENV").Exits(125).Says(refusal)
		onDrive("cd p; cordon --policy readonly cat .ENV").Exits(125).Says(refusal)
		onDrive("cd empty; cordon touch .MCP.json").Exits(125).Says(refusal)
		onDrive("cd ~/project; cordon --read ~/drive --hide ~/drive/p cat ~/drive/P/.env").Exits(125).Says(refusal)
		onDrive("cd ~/project; cordon --read ~/drive/p cat ~/drive/p/.env").Prints(world.Secret + "\n")
	})
}

func TestNamesThatDifferInCaseAloneStopNoRun(t *testing.T) {
	world.EachTier(t, world.Ordinary, func(w *world.World) {
		w.Bare("mkdir .git .GIT ~/PROJECT; touch .mcp.json .git/config; ln .mcp.json .MCP.JSON; " +
			"ln .git/config .git/CONFIG").Works()
		w.Cordon("true").Works()
	})
}
