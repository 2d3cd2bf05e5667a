package attendant

import (
	"testing"
	"time"

	"cordon/internal/front/mcp"
	"cordon/internal/front/question"
)

func TestADeclineIsANoOnlyIfItComesFromAPerson(t *testing.T) {
	for _, c := range []struct {
		reply            mcp.Reply
		byHand, isAnswer bool
		answer           question.Answer
	}{
		{mcp.Reply{Choice: choiceAlways}, false, true, question.Always},
		{mcp.Reply{Choice: choiceConversation}, false, true, question.ForConversation},
		{mcp.Reply{Choice: choiceNo}, false, true, question.No},
		{mcp.Reply{IsDeclined: true}, true, true, question.No},
		{mcp.Reply{IsDeclined: true}, false, false, question.No},
		{mcp.Reply{}, true, false, question.No},
	} {
		a := Attendant{DeclinesOnlyByHand: c.byHand}
		if answer, isAnswer := a.answerOf(c.reply); answer != c.answer || isAnswer != c.isAnswer {
			t.Errorf("%+v gives %v, %v", c, answer, isAnswer)
		}
	}
}

func TestDismissalsInARowEndTheAttendance(t *testing.T) {
	hasLeft := false
	a := Attendant{posts: map[string]post{"claude:one": {leave: func() { hasLeft = true }}}}
	for _, isAnswer := range []bool{false, false, true, false, false} {
		a.countReply(isAnswer)
	}
	if hasLeft {
		t.Fatal("it has left although the person has answered in between")
	}
	a.countReply(false)
	if !hasLeft || !a.restsUntil.After(time.Now()) {
		t.Error("it still attends")
	}
}
