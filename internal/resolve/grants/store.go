package grants

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/store"
)

const (
	userDir            = "user"
	conversationPrefix = "conversation-"
	// projectKind is how a file says [Stored.IsProject].
	projectKind = "project"
	// conversationLifetime is how long a conversation's grants outlast the latest of them. Not every agent says when
	// a conversation ends.
	conversationLifetime = 30 * 24 * time.Hour
	// maxFileSize has room for the longest value that can be an argument, with every byte escaped.
	maxFileSize = 1 << 20
)

// A Store holds the grants of one user, as one repository and one conversation see them.
type Store struct{ dir, repository, conversation string }

// Of returns the store for a Spec, which may be a sketch. It does not touch the disk.
func Of(spec *policy.Spec) Store {
	return Store{dir: rootIn(spec.StateDir), repository: spec.Repository, conversation: spec.Conversation}
}

func rootIn(stateDir string) string { return hostfs.Join(stateDir, "grants") }

func conversationDir(root, conversation string) string {
	return root + "/" + conversationPrefix + store.LongName(conversation)
}

func (s Store) dirOf(scope Scope, conversation string) string {
	switch scope {
	case ForUser:
		return s.dir + "/" + userDir
	case ForConversation:
		return conversationDir(s.dir, conversation)
	default:
		return s.dir + "/repository-" + s.repository
	}
}

// repositoryOf returns the repository to which a grant of the scope is bound, or "".
func (s Store) repositoryOf(scope Scope) string {
	if scope == ForUser {
		return ""
	}
	return s.repository
}

func (s Store) pathOf(g Stored) string {
	subject := Subject(g.Grant)
	name := store.LongName(s.repositoryOf(g.Scope) + "\x00" + string(subject.Key) + "\x00" + subject.Value)
	return s.dirOf(g.Scope, g.Conversation) + "/" + name
}

// Add stores a grant, in the place of any in its scope that has the same [Subject]. It does not check the grant:
// package allow does, and every way of saying yes goes through that.
func (s Store) Add(g Stored) error {
	switch {
	case g.Scope == ForRun:
		return errors.New("a grant for one run cannot be stored")
	case g.Scope != ForConversation:
		g.Conversation = ""
	case g.Conversation == "" && s.conversation == "":
		return errors.New("cannot store a grant for a conversation, because there is none")
	case g.Conversation == "":
		g.Conversation = s.conversation
	}
	expires := ""
	if !g.Expires.IsZero() {
		expires = g.Expires.UTC().Format(time.RFC3339Nano)
	}
	kind := ""
	if g.IsProject {
		kind = projectKind
	}
	line := store.Line(string(g.Key), g.Value, expires, s.repositoryOf(g.Scope), g.Conversation, g.Via, kind)
	if err := hostfs.Replace(s.pathOf(g), []byte(line)); err != nil {
		return fmt.Errorf("cannot store the grant: %w", err)
	}
	s.sweep(s.dirOf(g.Scope, g.Conversation))
	return nil
}

// sweep deletes the grants of conversations that are long over, and those in dir that expired long ago. One that has
// only just expired stays, as that is when the user is likely to be renewing it in another process.
func (s Store) sweep(dir string) {
	longAgo := time.Now().Add(-conversationLifetime)
	store.Sweep(context.Background(), s.dir, func(path string) bool {
		return strings.HasPrefix(filepath.Base(path), conversationPrefix) && store.ModifiedBefore(path, longAgo)
	}, os.RemoveAll)
	store.Sweep(context.Background(), dir, func(path string) bool {
		g, _, err := readFile(path)
		return err == nil && g.hasExpired(time.Now().Add(-24*time.Hour))
	}, os.Remove)
}

// Delete removes the grant in g's scope and conversation that has the same [Subject],
// and reports whether there was one.
func (s Store) Delete(g Stored) (bool, error) {
	err := os.Remove(s.pathOf(g))
	if hostfs.IsMissing(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("cannot remove the grant: %w", err)
	}
	return true, nil
}

// RemoveConversation deletes the grants of a conversation that has ended.
func RemoveConversation(stateDir, conversation string) error {
	return os.RemoveAll(conversationDir(rootIn(stateDir), conversation))
}

// A Listing is what a Store holds at one moment.
type Listing struct {
	// Grants are those that have not expired, in the order in which they are applied.
	Grants []Stored
	// Damaged are the files that cannot be read, and Unlisted the directories. They grant nothing.
	Damaged, Unlisted []*fs.PathError
}

// Notes tells the user of what could not be read. It is silent about a state directory that is closed altogether,
// as that is for a cordon inside cordon.
func (l Listing) Notes(home string) []string {
	var notes []string
	for _, failure := range slices.Concat(l.Unlisted, l.Damaged) {
		if slices.Contains(l.Unlisted, failure) && errors.Is(failure, fs.ErrPermission) {
			continue
		}
		notes = append(notes, fmt.Sprintf("%s grants nothing, because it cannot be read: %s; remove it",
			hostfs.Shorten(failure.Path, home), hostfs.Cause(failure.Err)))
	}
	return notes
}

// List returns the grants that apply to the store's runs. It passes over damaged files.
func (s Store) List() ([]Stored, error) {
	listing := s.Read()
	if len(listing.Unlisted) > 0 {
		return nil, fmt.Errorf("cannot list the grants: %w", listing.Unlisted[0])
	}
	return listing.Grants, nil
}

// Read returns the grants that apply to the store's runs, and what could not be read.
func (s Store) Read() Listing { return s.read(s.dirs()) }

// ReadAll is [Store.Read] with the grants of all the repository's conversations.
func (s Store) ReadAll() Listing {
	dirs := []string{s.dirOf(ForUser, ""), s.dirOf(ForProject, "")}
	entries, _ := os.ReadDir(s.dir) // If this fails, so does reading those two.
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), conversationPrefix) {
			dirs = append(dirs, s.dir+"/"+entry.Name())
		}
	}
	return s.read(dirs)
}

// dirs returns the directories whose grants apply.
func (s Store) dirs() []string {
	dirs := []string{s.dirOf(ForUser, ""), s.dirOf(ForProject, "")}
	if s.conversation != "" {
		dirs = append(dirs, s.dirOf(ForConversation, s.conversation))
	}
	return dirs
}

func (s Store) read(dirs []string) Listing {
	var listing Listing
	if hostfs.IsMissing(unix.Access(s.dir, unix.F_OK)) {
		return listing
	}
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil && !hostfs.IsMissing(err) {
			listing.Unlisted = append(listing.Unlisted, &fs.PathError{Op: "list", Path: dir, Err: err})
		}
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), ".") { // A file with a dot is still being written.
				s.addFile(&listing, dir+"/"+entry.Name())
			}
		}
	}
	slices.SortFunc(listing.Grants, compare)
	return listing
}

func (s Store) addFile(listing *Listing, path string) {
	g, repository, err := readFile(path)
	switch {
	case hostfs.IsMissing(err):
		return // Another process has just removed it.
	case err == nil && g.Scope == ForConversation && repository != s.repository:
		return
	case err == nil && s.pathOf(g) != path:
		err = errors.New("its name does not fit its content") // Such a grant could not be removed.
	}
	if err != nil {
		listing.Damaged = append(listing.Damaged, &fs.PathError{Op: "read", Path: path, Err: err})
	} else if !g.hasExpired(time.Now()) {
		listing.Grants = append(listing.Grants, g)
	}
}

// readFile returns the grant in a file, and the repository to which it is bound.
func readFile(path string) (g Stored, repository string, err error) {
	text, err := hostfs.Read(path, maxFileSize)
	if err != nil {
		return Stored{}, "", err
	}
	var key, expires, kind string
	err = store.ParseLine(text, &key, &g.Value, &expires, &repository, &g.Conversation, &g.Via, &kind)
	if err != nil {
		return Stored{}, "", err
	}
	g.Key = policy.GrantKey(key)
	g.IsProject = kind == projectKind
	switch {
	case g.Conversation != "":
		g.Scope = ForConversation
	case filepath.Base(filepath.Dir(path)) == userDir:
		g.Scope = ForUser
	}
	if expires != "" {
		g.Expires, err = time.Parse(time.RFC3339Nano, expires)
		if err != nil {
			return Stored{}, "", store.ErrLineFormat
		}
	}
	return g, repository, nil
}
