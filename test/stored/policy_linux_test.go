package stored

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"cordon/test/rootfs"
)

func TestATrustedPolicyIsStillTrusted(t *testing.T) {
	withoutState(t, "trust").Cordon("-c", "cat ~/data/file").Fails()

	f := restored(t, "trust")
	f.Cordon("-c", "cat ~/data/file").Prints("granted\n")
	f.Bare("echo '# edited' >> .cordon.toml").Works()
	f.Cordon("-c", "cat ~/data/file").Fails()
}

func TestANamedPolicyIsStillProtected(t *testing.T) {
	withoutState(t, "named-policy").Cordon("-c", "echo >> team.toml").Works()

	f := restored(t, "named-policy")
	f.Cordon("-c", "echo >> team.toml").Fails().Says("may not change team.toml")
	f.Bare("cp team.toml other.toml; cordon --policy ./other.toml true").Works()
	f.Bare("cat " + stateDir + "/named-policies").
		Prints(`1 "/home/user/project/team.toml"` + "\n" + `1 "/home/user/project/other.toml"` + "\n")
}

func TestAFormerWorkspaceStillGivesNoCredential(t *testing.T) {
	policy := rootfs.Files{rootfs.Home + "/.config/cordon/policy.toml": `
		[[credential]]
		env = "API_TOKEN"
		from = { command = ["/home/user/scratch/token"] }
		hosts = ["api.example.com"]
	`}
	control := withoutState(t, "workspace")
	control.Add(policy)
	control.Cordon("explain").Works()

	f := restored(t, "workspace")
	f.Add(policy)
	f.Cordon("explain").Exits(125).Says("a confined command can change")
}

func TestAListingIsStillUsed(t *testing.T) {
	f := withoutState(t, "listing")
	for i := range 1100 {
		f.w.Write(f.inHome(fmt.Sprint("project/", i)), "")
	}
	f.restoreState()
	f.w.Write(f.inHome(".config/cordon/policy.toml"), `fs.hide = ["~/project/.env.*"]`)
	listing := func() string {
		paths, err := filepath.Glob(f.inHome(".cache/cordon/listings/*"))
		if err != nil || len(paths) != 1 {
			t.Fatalf("want one listing, and have %q, %v", paths, err)
		}
		return paths[0]
	}
	content := f.w.Read(listing())

	// A listing's name hashes its patterns, and the stored one was made for others. So this cordon first
	// shows which name it uses. It stores a listing only for a directory that has not changed just now.
	f.Bare("rm ~/.cache/cordon/listings/*").Works()
	f.w.Eventually("cordon stores a listing", func() bool {
		time.Sleep(50 * time.Millisecond)
		return f.Bare("cordon true; ls ~/.cache/cordon/listings/*").Code == 0
	})
	f.w.Write(listing(), content)

	// cordon replaces a listing that it cannot use, and the new file would have another inode.
	before := f.Bare("ls -i ~/.cache/cordon/listings").Works().Stdout
	f.Cordon("cat", ".env.local").Fails().KeepsSecret()
	f.Bare("ls -i ~/.cache/cordon/listings").Prints(before)
}
