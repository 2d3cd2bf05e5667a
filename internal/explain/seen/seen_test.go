package seen

import "testing"

func TestAMessageIsNewUntilItIsMarkedInItsProject(t *testing.T) {
	state := t.TempDir()
	message := Message{Project: "a", Text: "beware"}
	if !message.IsNew(state) {
		t.Error("it starts as seen")
	}
	message.Mark(state)
	if message.IsNew(state) {
		t.Error("the mark is lost")
	}
	for _, other := range []Message{{Project: "b", Text: "beware"}, {Project: "a", Text: "beware!"}} {
		if !other.IsNew(state) {
			t.Errorf("%+v counts as seen", other)
		}
	}
}
