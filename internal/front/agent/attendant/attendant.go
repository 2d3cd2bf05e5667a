// Package attendant puts cordon's questions before the person who is talking to an agent.
//
// The agent starts "cordon hook NAME ask" as one of its MCP servers, outside the sandbox. That server has no tools, so
// the model cannot talk to it. It watches for the questions of its agent's conversations, and shows each as a form,
// which the agent lets only the person fill in.
//
// Start reading at [Attendant.Run].
package attendant

import (
	"context"
	"sync"
	"time"

	"cordon/internal/front/agent/conversations"
	"cordon/internal/front/agent/news"
	"cordon/internal/front/mcp"
	"cordon/internal/front/question"
	"cordon/internal/resolve/loader"
)

const (
	pollInterval = 150 * time.Millisecond

	// After maxDismissals forms in a row that were closed unanswered, nothing is asked and nothing waits for restTime.
	// Either the agent closes them by itself, or the person wants to be left alone.
	maxDismissals = 3
	restTime      = 10 * time.Minute
)

// The choices of a form. No comes first, so that a key that was meant for something else grants nothing.
const (
	choiceNo           = "No"
	choiceConversation = "Yes, for this conversation"
	choiceAlways       = "Yes, always in this project"
	choiceApply        = "Yes, apply this change"
)

// An Attendant asks the questions of the conversations that one MCP client holds.
type Attendant struct {
	Forms *mcp.Forms
	// Conversations returns those in which a person can be asked through this client at the moment.
	// It gets the client's latest introduction, which is empty if there has been none.
	Conversations func(mcp.Introduction) []*conversations.Conversation
	// Request returns the request for the policy of a conversation's commands.
	Request func(*conversations.Conversation) loader.Request
	// DeclinesOnlyByHand is set for an agent that declines a form only if a person tells it to. That is then a no.
	DeclinesOnlyByHand bool

	// mu guards the fields below it.
	mu           sync.Mutex
	introduction mcp.Introduction
	// posts holds the conversations that are attended, by their keys.
	posts      map[string]post
	dismissals int
	restsUntil time.Time
}

// A post is one conversation that is attended.
type post struct {
	conversation *conversations.Conversation
	questions    question.Store
	leave        func()
}

// Run serves the client until it leaves or ctx ends.
func (a *Attendant) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	// These are apart, so that a new conversation is attended while a form is on show.
	background.Go(func() { poll(ctx, a.updatePosts) })
	background.Go(func() { poll(ctx, func() { a.askNext(ctx) }) })
	err := a.Forms.Serve(ctx, a.introduce)
	stop()
	background.Wait()
	a.setPosts(nil)
	return err
}

// poll calls work over and over until ctx ends.
func poll(ctx context.Context, work func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
			work()
		}
	}
}

func (a *Attendant) introduce(introduction mcp.Introduction) {
	a.mu.Lock()
	a.introduction = introduction
	a.mu.Unlock()
	a.updatePosts()
}

// updatePosts attends the conversations that have begun, and leaves those in which nobody can be asked any more.
func (a *Attendant) updatePosts() {
	if !a.Forms.CanShow() {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Now().Before(a.restsUntil) {
		return
	}
	current := map[string]post{}
	for _, c := range a.Conversations(a.introduction) {
		p, isAttended := a.posts[c.Key()]
		if !isAttended {
			p, isAttended = attend(c)
		}
		if isAttended {
			current[c.Key()] = p
		}
	}
	a.setPosts(current)
}

// setPosts leaves the posts that are not among the current ones. The caller must hold a.mu, or be alone.
func (a *Attendant) setPosts(current map[string]post) {
	for key, p := range a.posts {
		if _, stays := current[key]; !stays {
			p.leave()
		}
	}
	a.posts = current
}

// attend takes up a post. If that fails, nothing waits for an answer, and the next update tries again.
func attend(c *conversations.Conversation) (p post, ok bool) {
	sketch, err := c.Sketch()
	if err != nil {
		return post{}, false
	}
	p = post{conversation: c, questions: question.Of(sketch)}
	p.leave, err = p.questions.Attend(c.Key())
	return p, err == nil
}

// askNext asks one question, if there is any.
func (a *Attendant) askNext(ctx context.Context) {
	a.mu.Lock()
	posts := a.posts // An update replaces the map, and does not change it.
	a.mu.Unlock()
	for _, p := range posts {
		for _, q := range news.Unanswered(p.questions, p.conversation) {
			if release, isClaimed := p.questions.Claim(q); isClaimed {
				a.ask(ctx, p, q)
				release()
				return
			}
		}
	}
}

// ask shows a question until it is answered, here or elsewhere, and acts on the reply.
func (a *Attendant) ask(ctx context.Context, p post, q question.Question) {
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	go poll(ctx, func() {
		if !p.questions.IsOpen(q) {
			withdraw()
		}
	})
	form := mcp.Form{
		Message: "cordon: " + q.Text(),
		Title:   "Allow it",
		Choices: []string{choiceNo, choiceConversation, choiceAlways},
	}
	if q.IsChange() {
		form.Choices = []string{choiceNo, choiceApply}
	}
	reply, err := a.Forms.Show(ctx, form)
	if err != nil {
		return // The question has been settled elsewhere, or the client has left.
	}
	answer, isAnswer := a.answerOf(reply)
	a.countReply(isAnswer)
	if isAnswer {
		_, err = p.questions.Answer(a.Request(p.conversation), q, answer)
	} else {
		err = p.questions.Dismiss(q)
	}
	if err != nil {
		// An agent does not show what its servers print, so the next hook tells the person.
		_ = news.Of(p.conversation).Post("your answer had no effect: "+err.Error(), 0)
	}
}

// countReply begins a rest if there have been too many dismissals.
func (a *Attendant) countReply(isAnswer bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.dismissals++
	if isAnswer {
		a.dismissals = 0
	}
	if a.dismissals >= maxDismissals {
		a.restsUntil = time.Now().Add(restTime)
		a.setPosts(nil)
	}
}

func (a *Attendant) answerOf(reply mcp.Reply) (answer question.Answer, isAnswer bool) {
	switch reply.Choice {
	case choiceAlways, choiceApply:
		return question.Always, true
	case choiceConversation:
		return question.ForConversation, true
	case choiceNo:
		return question.No, true
	}
	return question.No, reply.IsDeclined && a.DeclinesOnlyByHand
}

// AwaitArrival waits until a conversation that has just been stored is attended. It gives up soon, as the agent may
// have started no server.
func AwaitArrival(c *conversations.Conversation) {
	const limit, step = time.Second, 20 * time.Millisecond
	sketch, err := c.Sketch()
	if err != nil {
		return
	}
	for end := time.Now().Add(limit); time.Now().Before(end) && !question.Of(sketch).IsAttended(c.Key()); {
		time.Sleep(step)
	}
}
