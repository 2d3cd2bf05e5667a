//go:build linux

package test

import (
	"testing"

	"cordon/test/world"
)

// fullDisk is the start of a script. It puts the state directory on a small tmpfs, and defines the function fill, which
// uses up every block and inode there.
const fullDisk = `export XDG_STATE_HOME=~/disk; mkdir -p ~/disk; mount -t tmpfs -o size=2m,nr_inodes=400 none ~/disk
blocks() { cat /dev/zero >> ~/disk/filler 2> /dev/null || true; }
inodes() { i=0; while touch ~/disk/f$((++i)) 2> /dev/null; do :; done; }
fill() { blocks; inodes; test "$(stat -f -c '%a %d' ~/disk)" = '0 0'; }
`

func TestAFullStateDiskNamesItsRemedy(t *testing.T) {
	for _, tier := range []string{"full", "reduced"} {
		for name, script := range map[string]string{
			"no block for the log":       "$run true; blocks; $run true $(seq 2000)",
			"no inode for a session":     "$run true; inodes; $run --session new true",
			"no inode for a workspace":   "$run true; inodes; mkdir -p ~/new; cd ~/new; $run true",
			"no inode for a mount point": "$run true; inodes; mkdir -p ~/a/b; $run --read ~/a/b true",
			"nothing for the first run":  "fill; $run true",
		} {
			t.Run(tier+"/"+name, func(t *testing.T) {
				run := "run='cordon --tier " + tier + "'\n"
				inOwnNamespaces(world.Ordinary(t), fullDisk+run+script, "-m").Says("cordon session rm")
			})
		}
	}
}

func TestSessionsAreRemovedFromAFullDisk(t *testing.T) {
	w := world.Ordinary(t)
	w.Mkdir("~/.cache/pip")
	inOwnNamespaces(w, fullDisk+`
		cordon -q -c 'mkdir -p ~/.many; touch ~/.many/{1..30}' # A new session must fit in what this one frees.
		cordon -q -c 'mkdir -p ~/.a/b/c; head -c 1000000 /dev/zero > ~/.a/b/c/big; chmod 0 ~/.a/b ~'
		fill
		if cordon true $(seq 2000); then exit 1; fi
		cordon session list
		cordon session rm
		test -z "$(ls ~/disk/cordon/sessions)"
		cordon echo it works again`, "-m").
		Exits(0).Says(" MB").Says(`removed session "default"`).Says("it works again")
}

// On most file systems a rename can fail with ENOSPC, but never on tmpfs. So strace injects that error.
func TestASessionIsRemovedWhereNothingCanBeRenamed(t *testing.T) {
	w := world.Ordinary(t)
	w.Need("strace")
	w.Confined("mkdir -p ~/.a/b/c/d/e; touch ~/.a/b/c/d/e/f; chmod 0 ~/.a/b/c ~", "--quiet").Works()
	w.Bare("strace -f -o /dev/null -e inject=/^rename:error=ENOSPC cordon session rm").Works()
	w.Bare("ls " + sessions).Prints("")
}

func TestAReviewIsDiscardedFromAFullDisk(t *testing.T) {
	w := world.Ordinary(t)
	// On older kernels an overlay's upper layer cannot be on tmpfs, so the script writes the review's files itself.
	inOwnNamespaces(w, fullDisk+`
		dir=~/disk/cordon/reviews/0123456789abcdef; mkdir -p $dir/layer/upper
		echo '1 "default" "/gone"' > $dir/review; echo work > $dir/layer/upper/file
		fill
		cordon review --id 0123456789abcdef discard
		ls $dir`, "-m").Prints("discarded the changes\nreview\n")
}
