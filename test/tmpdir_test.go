//go:build linux

package test

import (
	"fmt"
	"strings"
	"testing"

	"cordon/test/world"
)

// withOwnTmp runs a script with an empty /tmp, /var/tmp and /dev/shm of its own. The home is outside those, and has a
// long path.
func withOwnTmp(t *testing.T, script string) world.Outcome {
	t.Helper()
	w := world.Ordinary(t)
	w.Need("python3")
	home := "/mnt/" + strings.Repeat("long", 30)
	return inOwnNamespaces(w, fmt.Sprintf(`mount -t tmpfs none /mnt; mkdir -p /mnt/bin %[1]s/project
		cp "$(command -v cordon)" /mnt/bin; export HOME=%[1]s PATH=/mnt/bin:/usr/bin:/bin; cd ~/project; hash -r
		for dir in /tmp /var/tmp /dev/shm; do mount -t tmpfs none $dir; done
		reduced='cordon --tier reduced'
		listen='import os, socket; socket.socket(socket.AF_UNIX).bind(os.environ["TMPDIR"] + "/%%030d" %% os.getpid())'
		`, home)+script, "-m")
}

func TestNobodyCanBlockTheTemporaryFolder(t *testing.T) {
	for name, take := range map[string]string{
		"a file":         "touch $name",
		"a symlink":      "ln -s ~/project $name",
		"an open folder": "mkdir -m 777 $name",
		// /usr/share belongs to the host's root, who is another user inside this namespace.
		"another user's": "mkdir $name; mount --bind /usr/share $name",
	} {
		t.Run(name, func(t *testing.T) {
			withOwnTmp(t, `for name in {/tmp,/var/tmp,/dev/shm}/cordon-0; do `+take+`; done
				$reduced python3 -c "$listen"
				$reduced --ephemeral python3 -c "$listen"
				test "$($reduced printenv TMPDIR)" = "$($reduced printenv TMPDIR)"
				ls`).Prints("")
		})
	}
}

func TestAGrantOfTmpOpensNoOtherRunsFolders(t *testing.T) {
	for name, setUp := range map[string]string{
		"usual": "",
		"with a state folder that cannot be written": `mkdir -p ~/.config/cordon ~/.local
			echo 'record.log = false' > ~/.config/cordon/policy.toml; mount -t tmpfs -o ro none ~/.local`,
	} {
		t.Run(name, func(t *testing.T) {
			withOwnTmp(t, setUp+`
				coproc $reduced --ephemeral -c 'echo `+world.Secret+
				` | tee ~/.a > $TMPDIR/a; echo $TMPDIR; read -r; cat ~/.a $TMPDIR/a > seen'
				read -r other <&${COPROC[0]}
				grep -q . $other/a
				for tier in full reduced; do
					cordon -q --tier $tier --read /tmp -c "cat $other/a; grep -Rs . /tmp; true" 2> /dev/null
					cordon -q --tier $tier --write /tmp \
						-c "cat $other/a; grep -Rs . /tmp; rm -rf /tmp/*; touch /tmp/$tier" 2> /dev/null
					test -e /tmp/$tier
				done
				echo >&${COPROC[1]}; wait
				wc -l < seen
				find /var/tmp /dev/shm ~/.local -name 'cordon-ephemeral-*' -o -lname '*ephemeral*'`).Prints("2\n")
		})
	}
}

func TestAChangedShortNameIsNotTrusted(t *testing.T) {
	for _, change := range []string{"ln -sfn ~/project $name", "rm $name; mkdir $name", "chmod 777 ${name%/*}"} {
		withOwnTmp(t, `name=$($reduced -c 'echo kept > $TMPDIR/a; echo $TMPDIR'); `+change+`
			$reduced python3 -c "$listen"
			$reduced -c 'cat $TMPDIR/a'`).Prints("kept\n")
	}
}

func TestASocketFitsInTheTemporaryFolderOfANestedCordon(t *testing.T) {
	withOwnTmp(t, `$reduced cordon -c 'echo ${#TMPDIR}' | awk '$1 > 70'
		$reduced cordon --ephemeral -c 'echo ${#TMPDIR}' | awk '$1 > 70'`).Prints("")
}
