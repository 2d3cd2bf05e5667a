package question

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"cordon/internal/base/event"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
	"cordon/internal/front/waiting"
	"cordon/internal/resolve/grants"
)

const (
	// maxWaiting is how many questions a conversation keeps. A new one then takes the place of the oldest.
	maxWaiting = 30
	// keepFor is how long a conversation's questions and answers are kept after the last of them.
	keepFor = 30 * 24 * time.Hour

	conversationPrefix = "conversation-"
)

// A Store holds the questions of one repository. It is safe for concurrent use.
type Store struct {
	spec  *policy.Spec
	burst *burst
}

// Of returns the store of a Spec's repository. It touches no file. A sketch will do for all but [Store.Put].
func Of(spec *policy.Spec) Store { return Store{spec: spec, burst: new(burst)} }

func (s Store) root() string { return s.spec.StateDir + "/questions" }

func (s Store) dir() string { return s.root() + "/" + store.Name(s.spec.Repository) }

// folder returns the directory with the questions and the answers of one conversation.
func (s Store) folder(conversation string) waiting.Dir {
	return waiting.Dir(s.dir() + "/" + conversationPrefix + store.Name(conversation))
}

// folders returns the directories of all conversations.
func (s Store) folders() ([]waiting.Dir, error) {
	entries, err := os.ReadDir(s.dir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var folders []waiting.Dir
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), conversationPrefix) {
			folders = append(folders, waiting.Dir(s.dir()+"/"+entry.Name()))
		}
	}
	return folders, err
}

// Put stores the question for a refusal, unless that is never offered. Like refusals are one question.
// Of a burst it takes only the first of each kind, so a run must keep one Store for all its refusals.
func (s Store) Put(d event.Denial, runID string) error {
	var q Question
	isOffered := false
	switch {
	case d.Reason == event.ReasonHeld && s.burst.admits(changeKey):
		q, isOffered = aboutHeld(s.spec, d)
	case isOrdinary(d.Reason) && s.burst.admits(d.Grant.Key):
		q, isOffered = About(s.spec, d)
	}
	if !isOffered {
		return nil
	}
	q.Run = runID
	if _, isStored := s.stored(q); isStored {
		if s.folder(q.Conversation).Renew(q.ID, time.Now()) == nil {
			return nil
		}
	}
	return s.put(q)
}

// A burst counts recent refusals. A command can be refused a thousand files at once, and to judge and store each
// would hold up the end of its run. Each kind has its own count, so that those files do not crowd out a host.
type burst struct {
	mu     sync.Mutex
	began  time.Time
	counts map[policy.GrantKey]int
}

func (b *burst) admits(key policy.GrantKey) bool {
	const length, maxPerKind = 5 * time.Second, 10
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.began) > length {
		b.began, b.counts = time.Now(), map[policy.GrantKey]int{}
	}
	b.counts[key]++
	return b.counts[key] <= maxPerKind
}

// put writes a question, and makes room for it.
func (s Store) put(q Question) error {
	now := time.Now()
	folder := s.folder(q.Conversation)
	earlier, _ := folder.List(now) // A directory that cannot be listed cannot be written either.
	if len(earlier) == 0 {
		s.sweep(now)
	}
	for _, oldest := range earlier[:max(0, len(earlier)+1-maxWaiting)] {
		folder.Remove(oldest.ID)
	}
	return s.write(q)
}

func (s Store) write(q Question) error {
	if err := s.folder(q.Conversation).Put(q.ID, []byte(q.line())); err != nil {
		return fmt.Errorf("cannot store the question: %w", err)
	}
	return nil
}

// End forgets a conversation that is over. Its unanswered questions become those of no conversation,
// so that they can still be allowed for the project.
func (s Store) End(conversation string) error {
	if conversation == "" {
		return nil
	}
	folder := s.folder(conversation)
	unanswered, err := s.listIn(folder, func(h history, g policy.Grant) bool { return !h.declines(g) })
	for _, q := range unanswered {
		q.Conversation, q.WaitsUntil = "", time.Time{}
		q.ID = q.id()
		err = errors.Join(err, s.put(q), s.folder("").Renew(q.ID, q.Asked))
	}
	return errors.Join(err, os.RemoveAll(string(folder)))
}

// sweep deletes what has long been unused, for all repositories.
func (s Store) sweep(now time.Time) {
	repositories, _ := os.ReadDir(s.root()) // What is missed is found by the next sweep.
	isOld := func(path string) bool {
		return !strings.HasSuffix(path, "/"+attendedName) && store.ModifiedBefore(path, now.Add(-keepFor))
	}
	for _, repository := range repositories {
		store.Sweep(context.Background(), s.root()+"/"+repository.Name(), isOld, os.RemoveAll)
	}
}

// stored returns a question as it is stored at this moment.
func (s Store) stored(q Question) (Question, bool) {
	request, found := s.folder(q.Conversation).Get(q.ID, time.Now())
	if !found {
		return Question{}, false
	}
	return s.parse(request)
}

func (s Store) parse(request waiting.Request) (Question, bool) {
	q, ok := parseQuestion(request.Text, request.ID, s.spec.Home)
	q.Asked = request.Asked
	return q, ok
}

// Open returns the questions that may be put to a person unasked: those of the last day that are neither answered nor
// granted, in conversations that have not asked too much. Those for which a connection waits come first, and then the
// oldest.
func (s Store) Open() ([]Question, error) {
	open, err := s.list(history.mayAsk)
	return waitedForFirst(open), err
}

// OpenIn is [Store.Open] for one conversation.
func (s Store) OpenIn(conversation string) ([]Question, error) {
	open, err := s.listIn(s.folder(conversation), history.mayAsk)
	return waitedForFirst(open), err
}

func waitedForFirst(open []Question) []Question {
	now := time.Now()
	rank := func(q Question) int {
		if q.WaitsUntil.After(now) && !q.IsDismissed {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(open, func(a, b Question) int { return cmp.Compare(rank(a), rank(b)) })
	return open
}

// Recent returns all that was refused in the last day and is not granted yet, the oldest first. It is for a person
// who has asked to see that, and so includes what has been declined.
func (s Store) Recent() ([]Question, error) {
	return s.list(func(history, policy.Grant) bool { return true })
}

// list returns the questions that are not granted yet and that pass keep, the oldest first.
func (s Store) list(keep func(history, policy.Grant) bool) ([]Question, error) {
	folders, err := s.folders()
	var all []Question
	for _, folder := range folders {
		questions, folderErr := s.listIn(folder, keep)
		all = append(all, questions...)
		err = errors.Join(err, folderErr)
	}
	slices.SortStableFunc(all, func(a, b Question) int { return a.Asked.Compare(b.Asked) })
	return all, err
}

func (s Store) listIn(folder waiting.Dir, keep func(history, policy.Grant) bool) ([]Question, error) {
	requests, err := folder.List(time.Now())
	var questions []Question
	for _, request := range requests {
		if q, ok := s.parse(request); ok {
			questions = append(questions, q)
		}
	}
	if len(questions) == 0 {
		return nil, err
	}
	conversation := questions[0].Conversation
	answers := s.historyOf(conversation)
	granted := s.grantsOf(conversation)
	isSettled := func(q Question) bool {
		return isGranted(granted, q.Grant) || !keep(answers, q.Grant) || s.isOutdated(q)
	}
	return slices.DeleteFunc(questions, isSettled), err
}

// IsOpen reports whether a question still needs its answer. Whoever shows one can poll this, and take the question
// back once it has been answered elsewhere.
func (s Store) IsOpen(q Question) bool {
	if _, isStored := s.stored(q); !isStored || s.isOutdated(q) {
		return false
	}
	return s.historyOf(q.Conversation).mayAsk(q.Grant) && !isGranted(s.grantsOf(q.Conversation), q.Grant)
}

// grantsOf returns the stored grants that hold in a conversation.
func (s Store) grantsOf(conversation string) []grants.Stored {
	spec := *s.spec
	spec.Conversation = conversation
	stored, _ := grants.Of(&spec).List() // A grant that cannot be read does not hold, so its question stays open.
	return stored
}

func isGranted(stored []grants.Stored, g policy.Grant) bool {
	return slices.ContainsFunc(stored, func(s grants.Stored) bool {
		isCurrent := s.Expires.IsZero() || s.Expires.After(time.Now())
		return isCurrent && includes(s.Grant, g)
	})
}
