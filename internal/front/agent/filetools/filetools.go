// Package filetools applies the policy to the file tools of a coding agent, such as Read, Edit and Grep.
//
// Those tools run in the agent's own process, outside the sandbox. So before each call, the agent's hook checks every
// path in it against the policy of the agent's commands. It also redirects a path in a private directory, such as
// /tmp, to where the session stores that file, so that tools and commands see the same files. Likewise it
// redirects a secret file to its masked copy, and a protected file to its held version.
//
// Start reading at [Check]. view.go decides about a single path.
package filetools

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"cordon/internal/base/event"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/explain/notes"
	"cordon/internal/explain/recorder"
	"cordon/policies"
)

// A Kind says what a tool does with its paths.
type Kind uint8

// The kinds of file tool.
const (
	// Unknown is for a tool that cordon does not know. It is taken to write to any path among its arguments.
	Unknown Kind = iota
	Read
	Write
	// Patch takes a patch, which names the files that it changes.
	Patch
	// Search reads the files beneath a directory.
	Search
	// List reads only the names beneath a directory.
	List
)

// KindOf returns the kind of one of an agent's tools.
func KindOf(agent *policies.Agent, tool string) Kind {
	switch tools := &agent.Tools; {
	case tools.Read.Matches(tool):
		return Read
	case tools.Write.Matches(tool):
		return Write
	case tools.Patch.Matches(tool):
		return Patch
	case tools.Search.Matches(tool):
		return Search
	case tools.List.Matches(tool):
		return List
	}
	return Unknown
}

func (k Kind) writes() bool { return k == Write || k == Patch || k == Unknown }

func (k Kind) walksDirectory() bool { return k == Search || k == List }

// A Call is one use of a file tool.
type Call struct {
	Agent *policies.Agent
	Tool  string
	// Input has the tool's arguments. [Check] may change them.
	Input Arguments
	// Dir is the tool's working directory, and Home the user's home.
	Dir, Home string
	// LoadSpec returns the policy. It is called at most once, and only if the call has a path to check.
	LoadSpec func() (*policy.Spec, error)
	// BestTier is the tier that commands get on this machine, unless the policy asks for another.
	BestTier policy.Tier
	// CopiesDir is a real path that is out of every command's reach, for the masked copies of this conversation.
	CopiesDir string
	// CanRedirect is set if the tool can be made to read a file there.
	CanRedirect bool
}

// A Verdict says what is to become of a [Call].
type Verdict struct {
	// Reason tells the model why the call is refused. It is empty if the call may go ahead.
	Reason string
	// Denial is set if it was a rule of the policy that refused the call. Spec is then that policy.
	Denial *event.Denial
	Spec   *policy.Spec
	// IsRewritten is set if the call's Input has been changed. Remark may explain the change to the model.
	IsRewritten bool
	Remark      string
	// ReadsCopy is set if the call does nothing but read a stored masked copy.
	ReadsCopy bool
	// IsGuess is set for a refused edit that quotes text from a file, although the model cannot have read it there.
	IsGuess bool
}

// A refusal is the error that ends a check with a [Verdict.Reason].
type refusal string

func (r refusal) Error() string { return string(r) }

// A checker holds the state of one [Check].
type checker struct {
	Call
	kind    Kind
	verdict Verdict
	// view is nil until the first path has been checked.
	view *view
	// masked is the rule of the last file that has been replaced by its masked copy.
	masked *policy.Rule
	edits  []edit
}

// Check decides about a call. After an error the call must not go ahead either.
func Check(call Call) (Verdict, error) {
	c := &checker{Call: call, kind: KindOf(call.Agent, call.Tool)}
	var err error
	if c.kind == Patch {
		err = c.checkPatch()
	} else {
		err = c.checkPathArguments()
	}
	if reason, isRefused := errors.AsType[refusal](err); isRefused {
		c.verdict.Reason = string(reason)
		return c.verdict, nil
	}
	if err == nil {
		c.verdict.ReadsCopy = c.masked != nil
		c.recordEdits()
	}
	return c.verdict, err
}

func (c *checker) checkPathArguments() error {
	hasPath := false
	for _, name := range c.Agent.Fields.Paths.Values() {
		paths, isList, err := c.Input.texts(name)
		if err != nil {
			return err
		}
		for i, path := range paths {
			hasPath = true
			if paths[i], err = c.checkPath(path); err != nil {
				return err
			}
			if c.kind == Write {
				c.addEdit(paths[i], c.applyArguments)
			}
		}
		if c.verdict.IsRewritten && isList {
			c.Input.setTexts(name, paths)
		} else if c.verdict.IsRewritten && len(paths) > 0 {
			c.Input.SetText(name, paths[0])
		}
	}
	switch {
	case hasPath || c.kind == Unknown:
		return nil
	case c.kind.walksDirectory():
		return c.checkSpellings(c.Dir) // Without a path, such a tool starts in its working directory.
	}
	return fmt.Errorf("cannot find a path among the arguments of the tool %s", c.Tool)
}

// checkPath checks a path as the model has written it. It returns the path that the tool is to use,
// which differs only if the file is stored in the session, or is masked.
func (c *checker) checkPath(path string) (string, error) {
	if strings.ContainsAny(path, "\x00\r\n") {
		return "", refusal(fmt.Sprintf("%q is no path that %s may use", path, c.Tool))
	}
	absolute := filepath.Clean(hostfs.Absolute(c.Dir, path))
	if c.Agent.Tools.Guessing.Matches(c.Tool) && !filepath.IsAbs(path) && !hostfs.Exists(absolute) {
		// The tool would search the project for a file of that name, and use one that has not been checked.
		return "", refusal("there is no " + absolute + "; give the file's whole path")
	}
	hostPath, err := c.hostPath(absolute)
	if err != nil {
		return "", err
	}
	if hostPath != hostfs.RealPath(absolute) {
		path = hostPath
		c.verdict.IsRewritten = true
		c.verdict.Remark = c.remarkOnRedirection(absolute, hostPath)
	}
	return path, c.checkSpellings(path)
}

func (c *checker) remarkOnRedirection(path, hostPath string) string {
	switch {
	case c.masked != nil && hostPath == c.CopiesDir+c.masked.Path:
		return "cordon: " + c.describeMask(*c.masked)
	case c.originalOf(path) != path:
		return "cordon: the file itself is at " + hostPath
	}
	return "cordon: what commands see as " + path + " is kept at " + hostPath +
		"; use the former in commands, and the latter to edit it"
}

// checkSpellings refuses a path that the tool will get, unless it is allowed however the agent interprets it.
func (c *checker) checkSpellings(text string) error {
	paths, err := interpretations(text, c.Dir, c.Home)
	if err != nil {
		return err
	}
	for _, path := range paths {
		hostPath, err := c.hostPath(path)
		if err != nil {
			return err
		}
		if hostPath != hostfs.RealPath(path) {
			return refusal("commands see another file at " + path + "; name it plainly, or use the shell")
		}
		if c.kind.walksDirectory() {
			if err := c.checkWalk(hostPath); err != nil {
				return err
			}
		}
	}
	return nil
}

// hostPath returns the real path on the host of the file that commands see at an absolute path.
// It fails with a refusal if the tool may not use that file.
func (c *checker) hostPath(path string) (string, error) {
	if c.view == nil {
		spec, err := c.LoadSpec()
		if err != nil {
			return "", err
		}
		c.view = newView(spec, c.BestTier)
	}
	hostPath, err := c.view.hostPath(c.originalOf(path), c.kind.writes())
	denied, isDenied := errors.AsType[*deniedError](err)
	switch {
	case err == nil && !c.kind.writes():
		return c.heldCopy(hostPath)
	case !isDenied:
		return hostPath, err
	case c.isMasked(denied):
		return c.maskedCopy(denied.rule)
	}
	return "", c.deny(denied)
}

// deny records a denial in the verdict, and returns a refusal with the note that a command would get for it.
func (c *checker) deny(denied *deniedError) refusal {
	kind := event.KindRead
	if c.kind.writes() {
		kind = event.KindWrite
	}
	denial := recorder.New(c.view.View).Refusal(c.Tool, kind, denied.path, denied.rule)
	c.verdict.IsGuess = c.kind == Write && c.quotesUnseen(denied.rule)
	c.verdict.Denial = &denial
	c.verdict.Spec = &c.view.Spec
	return refusal(cmp.Or(c.adviceOnHolding(denied.path), notes.Notes([]event.Denial{denial}, c.view.View, "")[0]))
}
