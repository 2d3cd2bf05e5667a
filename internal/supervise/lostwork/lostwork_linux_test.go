package lostwork

import (
	"testing"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
)

func TestTheIndexOfAHiddenWorktreeCannotBeLocked(t *testing.T) {
	view := &policy.View{}
	view.HiddenWorktrees = []policy.Worktree{{Path: "/other", GitDir: "/project/.git/worktrees/other"}}
	judge := New(view, nil, nil, nil)
	v := judge.RefuseMisledLock(event.Create, event.Place{Path: "/project/.git/worktrees/other/index.lock"})
	if !v.Refuses() || v.Denial.Grant.Value != "/other" {
		t.Errorf("got %+v", v)
	}
	if v := judge.RefuseMisledLock(event.Create, event.Place{Path: "/project/.git/index.lock"}); v.Refuses() {
		t.Errorf("the project's own index gives %+v", v)
	}
}

func TestTheSourceOfARefusedMoveStays(t *testing.T) {
	judge := New(&policy.View{}, nil, nil, nil)
	judge.refusedMoves["/project/data"] = "/dev/shm/data"
	for path, want := range map[string]bool{"/project/data": true, "/project/data/a": true, "/project/data2": false} {
		if got := judge.RefuseRemovingSource(path).Refuses(); got != want {
			t.Errorf("refusing to remove %s is %v", path, got)
		}
	}
}
