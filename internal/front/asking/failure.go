package asking

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/policy"
	"cordon/internal/front/allow"
	"cordon/internal/front/question"
	"cordon/internal/supervise/run"
)

// maxPerRun is how many questions follow one run. What a command still lacks after them is asked after the next.
const maxPerRun = 5

// Answers are what the person has said in the earlier rounds of one command.
type Answers struct {
	// Once has the grants that hold for this command alone.
	Once []policy.Grant
	// Settled has those that were stored or declined. Like those in Once, they are not asked again.
	Settled []policy.Grant
}

// QuestionsAfter returns what to ask after a run: nothing unless the command has failed, and a grant might help.
func (d Dialogue) QuestionsAfter(spec *policy.Spec, result run.Result, earlier Answers) []question.Question {
	if !hasFailed(result) {
		return nil
	}
	asked := slices.Concat(earlier.Once, earlier.Settled)
	var questions []question.Question
	for _, denial := range result.Summary.Denials {
		q, isOffered := question.About(spec, denial)
		if !isOffered || slices.ContainsFunc(asked, q.IsIncludedIn) {
			continue
		}
		asked = append(asked, q.Grant)
		if _, err := allow.Check(d.Request, q.Grant); err == nil {
			questions = append(questions, q)
		}
		// Each check loads the policy, so a command that causes refusals without end must not get one for each.
		if len(questions) == maxPerRun || len(asked)-len(earlier.Once)-len(earlier.Settled) == 2*maxPerRun {
			break
		}
	}
	return questions
}

// hasFailed is false for a command that was stopped, by the person or by a limit.
func hasFailed(result run.Result) bool {
	const signalBase = 128
	switch unix.Signal(result.ExitCode - signalBase) {
	case unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGKILL, unix.SIGTERM:
		return false
	default:
		return result.ExitCode != 0 && result.Limit == ""
	}
}

// AfterFailure asks the questions that follow a failed command. It returns the new answers, and whether any of them
// allows something, so that the command is to run again.
func (d Dialogue) AfterFailure(ctx context.Context, questions []question.Question) (Answers, bool, error) {
	var answers Answers
	isAnyAllowed := false
	for i, q := range questions {
		legend := "y: allow it once and run the command again, a: always in this project"
		if len(questions) > 1 {
			legend = fmt.Sprintf("(%d of %d) %s", i+1, len(questions), legend)
		}
		reply, err := d.choose(ctx, q, legend, "[y/a/N]")
		if errors.Is(err, io.EOF) {
			return Answers{}, false, nil
		}
		switch reply {
		case replyYes:
			err = q.CheckUnchanged()
			answers.Once = append(answers.Once, q.Grant)
		case replyAlways:
			err = d.report(d.Store.AnswerBeforeRerun(d.Request, q, question.Always))
			answers.Settled = append(answers.Settled, q.Grant)
		case replyNo:
			answers.Settled = append(answers.Settled, q.Grant)
		}
		if err != nil {
			return Answers{}, false, err
		}
		isAnyAllowed = isAnyAllowed || reply != replyNo
	}
	return answers, isAnyAllowed, nil
}

// AnswerFlag is the name of the flag, left out of the help, with which one round hands an answer to the next.
// [*Answers] is its value.
const AnswerFlag = "answered"

const (
	oncePrefix    = "once:"
	settledPrefix = "settled:"
)

// flags returns the answers as arguments of cordon's.
func (a *Answers) flags() []string {
	var flags []string
	for _, g := range a.Once {
		flags = append(flags, "--"+AnswerFlag+"="+oncePrefix+string(g.Key)+"="+g.Value)
	}
	for _, g := range a.Settled {
		flags = append(flags, "--"+AnswerFlag+"="+settledPrefix+string(g.Key)+"="+g.Value)
	}
	return flags
}

// Set adds the answer in one flag's value.
func (a *Answers) Set(text string) error {
	kindAndKey, value, hasValue := strings.Cut(text, "=")
	if key, isOnce := strings.CutPrefix(kindAndKey, oncePrefix); isOnce && hasValue {
		a.Once = append(a.Once, policy.Grant{Key: policy.GrantKey(key), Value: value})
		return nil
	}
	if key, isSettled := strings.CutPrefix(kindAndKey, settledPrefix); isSettled && hasValue {
		a.Settled = append(a.Settled, policy.Grant{Key: policy.GrantKey(key), Value: value})
		return nil
	}
	return errors.New("only cordon itself gives this flag")
}

// String is part of pflag.Value.
func (a *Answers) String() string { return strings.Join(a.flags(), " ") }

// Type is part of pflag.Value.
func (*Answers) Type() string { return "stringArray" }
