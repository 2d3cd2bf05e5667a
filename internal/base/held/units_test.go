package held

import "testing"

func TestRefreshingOneUnitLeavesTheOthersAlone(t *testing.T) {
	p := newProject(t, files{"u/a": "1", "v/a": "1"})
	u, v := p.begin("u", files{"b": "2"}), p.begin("v", files{"b": "2"})
	defer p.settle(u, v)
	s := p.store()
	stamp := s.Stamp()
	p.onHost(files{"v/a": "3"})
	p.check(s.Refresh([]Unit{u.Unit}))
	if s.Stamp() != stamp {
		t.Error("the stamp has changed")
	}
	p.onHost(files{"u/a": "3"})
	p.check(s.Refresh([]Unit{u.Unit}))
	if s.Stamp() == stamp {
		t.Error("the stamp does not tell of the host's change")
	}
	p.want(treeOf(u.Stored)+", "+treeOf(v.Stored), "a=3 b=2, a=1 b=2")
}
