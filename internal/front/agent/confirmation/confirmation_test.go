package confirmation

import (
	"testing"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/store"
	"cordon/internal/front/agent/conversations"
	"cordon/internal/resolve/loader"
)

func TestATicketHoldsOnceForOneScriptAfterItsPromptWasShown(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	c, err := conversations.New(home+"/state", "gemini", "one", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	book := Of(c)
	if _, ticket := book.Issue("ls"); ticket != "" {
		t.Error("a script that was refused nothing has a ticket")
	}
	issued := store.Line(store.LongName("right"), "id")
	if err := hostfs.Replace(book.path(issuedPrefix, "ls"), []byte(issued)); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		shown, script, ticket string
		holds                 bool
	}{
		{"wrong", "ls", "right", false},
		{"right", "ls", "wrong", false},
		{"right", "pwd", "right", false},
		{"right", "ls", "right", true},
		{"right", "ls", "right", false},
	} {
		if err := book.MarkShown("ls", step.shown); err != nil {
			t.Fatal(err)
		}
		if err := book.Redeem(step.script, step.ticket, loader.Request{}); (err == nil) != step.holds {
			t.Errorf("%+v gives %v", step, err)
		}
	}
}
