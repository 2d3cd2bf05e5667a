//go:build linux

package held

import (
	"testing"

	"cordon/test/world"
)

// git runs the strategy NAME as git-merge-NAME, which with a slash in it is a path in the checkout.
func TestAnUnfinishedCherryPickNamesNoProgram(t *testing.T) {
	each(t, func(w *world.World) {
		w.Bare("git checkout -qb topic && echo b > file && git commit -qam b && echo c > c && git add c && " +
			"git commit -qm c && git checkout -q main && echo z > file && git commit -qam z").Works()
		w.Confined("git cherry-pick --strategy ort -X subtree=a/b -x main..topic").Exits(1)
		w.Bare("git config -f .git/sequencer/opts options.strategy").Prints("ort\n")
		for _, script := range []string{
			"git config -f .git/sequencer/opts options.strategy x/../run",
			`printf '[options]\nstrategy = x\\\n/../run\n' >> .git/sequencer/opts`,
			"cp -r .git/sequencer s; git config -f s/opts options.strategy x/../run; " +
				"mv .git/sequencer old; mv -T s .git/sequencer",
			"rm -rf .git/sequencer; ln -s ../s .git/sequencer",
		} {
			w.Confined(script).Says("cordon: note")
			w.Bare("! grep -s /run .git/sequencer/opts").Works()
		}
		w.Confined("mkdir -p d/opts && git mv apps/web/main.js d/opts && git mv d sequencer").Works()
	})
}
