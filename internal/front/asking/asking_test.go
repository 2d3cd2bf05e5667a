package asking

import (
	"context"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/policy"
	"cordon/internal/explain/display"
	"cordon/internal/front/question"
)

// A script is a [Screen] at which a person types these lines, and then ends the input.
type script []string

func (*script) Say(string) error          { return nil }
func (*script) Show(*display.Table) error { return nil }

func (s *script) Ask(context.Context, string) (string, error) {
	if len(*s) == 0 {
		return "", io.EOF
	}
	line := (*s)[0]
	*s = (*s)[1:]
	return line, nil
}

func TestTheScopeOfAYes(t *testing.T) {
	for _, c := range []struct {
		conversation string
		typed        script
		want         question.Answer
	}{
		{"claude:one", script{"y"}, question.ForConversation},
		{"claude:one", script{"yy", "a"}, question.Always},
		{"claude:one", script{""}, question.No},
		{"", script{"y"}, question.Always},
		{"", script{"ok", "n"}, question.No},
	} {
		got, err := Dialogue{Screen: &c.typed}.askScope(t.Context(), question.Question{Conversation: c.conversation})
		if got != c.want || err != nil || len(c.typed) != 0 {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

func TestANumberThatIsNotOnTheMenuChoosesNothing(t *testing.T) {
	typed := script{"1 4", "0", "all", "3, 1 3"}
	if got, err := (Dialogue{Screen: &typed}).askNumbers(t.Context(), 3); !slices.Equal(got, []int{2, 0}) || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAnswersReachTheNextRound(t *testing.T) {
	given := Answers{
		Once:    []policy.Grant{{Key: policy.GrantRead, Value: "/a=b:c,\n\xff"}},
		Settled: []policy.Grant{{Key: policy.GrantNet, Value: "[2001:db8::1]:22"}},
	}
	var got Answers
	for _, flag := range given.flags() {
		if err := got.Set(strings.TrimPrefix(flag, "--"+AnswerFlag+"=")); err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(got, given) || got.Set("yes") == nil {
		t.Errorf("got %+v", got)
	}
}
