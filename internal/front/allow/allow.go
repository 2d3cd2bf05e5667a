// Package allow checks a grant that a person wants to make, stores it, and words what that does.
// Every way of saying yes goes through [Apply] or [Add].
//
//   - allow.go checks and stores.
//   - flags.go turns the flags of "cordon allow" into grants, and words.go guesses a flag that was left out.
//   - danger.go says what a grant gives away, with startup.go for the shells' files.
//   - effect.go says when the policy overrules it.
//   - list.go lists and removes.
package allow

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cordon/internal/base/gitrepo"
	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/explain/notes"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/grants"
	"cordon/internal/resolve/loader"
	"cordon/internal/supervise/run"
)

// ErrNoEffect is matched by the error of [Check] for a grant that can be stored, but that the policy overrules.
var ErrNoEffect = errors.New("it has no effect here")

// needsNewStart follows a change that does not reach running commands.
const needsNewStart = "this holds from the next command on: a running command, or an agent under cordon agent run, " +
	"needs a new start"

// reachesRunningCommands reports whether they follow a change of the grant. On macOS their ports are fixed.
func reachesRunningCommands(g grants.Stored) bool {
	return g.Key == policy.GrantNet || g.Key.IsNetwork() && policy.ThisSystem != policy.MacOS
}

// A judgement is what a grant would do to the policy of a request.
type judgement struct {
	// spec is the policy without the grant.
	spec *policy.Spec
	// isProject is what to store as [grants.Stored.IsProject].
	isProject bool
	// danger says what the grant gives away, and overruled why it has no effect. Either may be empty.
	danger, overruled string
}

// A consent says how the person has agreed to a grant.
type consent uint8

const (
	// byAnswer is a yes to a question. It must give away nothing that the question has not named.
	byAnswer consent = iota
	// byAnswerBeforeRerun is such a yes, after which cordon itself starts the command again.
	byAnswerBeforeRerun
	// byTyping is a typed "cordon allow", after which the person reads what the grant gives away.
	byTyping
)

// judge fails if a grant must not be stored.
func judge(request loader.Request, g grants.Stored, how consent) (judgement, error) {
	if err := checkNoSecretValue(g.Grant); err != nil {
		return judgement{}, err
	}
	before, err := loader.Load(request)
	if err != nil {
		return judgement{}, err
	}
	danger := Danger(g.Grant, before, request.Environ)
	// A directory that merely holds a shell's start-up file is not wanted for its secret files, so those stay masked.
	isWantedForItsDanger := dangerOfTarget(g.Grant, before, request.Environ) != ""
	g.IsProject = getsProjectRules(g.Grant, isWantedForItsDanger, before.Home)
	request.Trying = &g
	after, err := loader.Load(request)
	if err != nil && g.IsProject && how == byTyping {
		// A directory may be too large to search, or closed to listing. If that was not the cause, this fails too.
		danger = cmp.Or(danger, fmt.Sprintf("the secret files in %s are not masked, nor its settings protected (%v)",
			shorten(g.Value, before), err))
		g.IsProject = false
		after, err = loader.Load(request)
	}
	if err != nil {
		return judgement{}, err
	}
	// What this machine's tier cannot enforce would stop every command.
	if err := run.CheckTier(after); err != nil {
		return judgement{}, err
	}
	return judgement{spec: before, isProject: g.IsProject, danger: danger, overruled: whyOverruled(g.Grant, after)}, nil
}

// getsProjectRules reports whether a grant is of a directory whose secrets are to be masked, and whose settings
// protected. One that gets a warning, such as ~/.aws, is wanted for just those files, unless it is a repository.
func getsProjectRules(g policy.Grant, isDangerous bool, home string) bool {
	if !g.Key.TakesPath() || !hostfs.NewResolver(0).Resolve(g.Value).Is(unix.S_IFDIR) {
		return false
	}
	isRepository := hostfs.Exists(hostfs.Join(g.Value, gitrepo.DotGit)) && !hostfs.Within(home, g.Value)
	return !isDangerous || isRepository
}

// checkNoSecretValue keeps secrets out of the stored grants, which are listed in plain text.
func checkNoSecretValue(g policy.Grant) error {
	name, value, _ := strings.Cut(g.Value, "=")
	if g.Key != policy.GrantSetEnv || value == "" || !(policy.Variable{Name: name, Value: value}).IsSecret() {
		return nil
	}
	return policy.Mistake(policy.Origin{}, "the value of "+name+" looks like a secret, and cordon does not store one",
		"export it in your shell, and run: cordon allow --env "+name)
}

// Check fails if a grant cannot be stored, or would have no effect: see [ErrNoEffect]. warning says what a dangerous
// one gives away. A path must be real: one that leads through a symlink is refused.
func Check(request loader.Request, g policy.Grant) (warning string, err error) {
	j, err := judge(request, grants.Stored{Grant: g}, byAnswer)
	if err == nil && j.overruled != "" {
		err = fmt.Errorf("%w: %s", ErrNoEffect, j.overruled)
	}
	return j.danger, err
}

// Apply checks a grant as [Check] does, and stores it. One that has no effect is stored too, because the policy may be
// another in other runs. The lines tell the person what it has done. They are not escaped for a terminal.
func Apply(request loader.Request, g grants.Stored) (lines []string, err error) {
	return applyAll(request, []grants.Stored{g}, byAnswer)
}

// ApplyBeforeRerun is [Apply] for a caller that starts the command again, so the lines ask for no new start.
func ApplyBeforeRerun(request loader.Request, g grants.Stored) (lines []string, err error) {
	return applyAll(request, []grants.Stored{g}, byAnswerBeforeRerun)
}

// applyAll is [Apply] for several grants. It stores none unless all of them pass. With an error, the lines tell of
// those that were stored.
func applyAll(request loader.Request, wanted []grants.Stored, how consent) (lines []string, err error) {
	if run.IsInside() {
		return nil, policy.Mistake(policy.Origin{}, "nothing can be allowed from inside cordon",
			"the user can run cordon allow in a terminal of their own")
	}
	judgements := make([]judgement, len(wanted))
	for i, g := range wanted {
		judgements[i], err = judge(request, g, how)
		if err != nil {
			return nil, err
		}
	}

	missesRunningCommands := false
	for i, g := range wanted {
		j := judgements[i]
		g.IsProject = j.isProject
		if err := grants.Of(j.spec).Add(g); err != nil {
			return lines, err
		}
		flag := config.StoredFlag(g.Grant, j.spec.Home)
		lines = append(lines, "allowed "+flag+" "+forWhom(g.Scope, j.spec)+until(g.Expires))
		if j.danger != "" {
			lines = append(lines, notes.Warning+j.danger+"; to take it back: "+removal(g, j.spec))
		}
		if advice := aboutLoopback(g.Grant); advice != "" && how == byTyping {
			lines = append(lines, advice)
		}
		if j.overruled != "" {
			lines = append(lines, ErrNoEffect.Error()+": "+j.overruled)
		} else if !reachesRunningCommands(g) {
			missesRunningCommands = true
		}
	}
	if missesRunningCommands && how != byAnswerBeforeRerun {
		lines = append(lines, needsNewStart)
	}
	return lines, nil
}

// forWhom names a scope. It names the project too, as the user may be in another directory than they think.
func forWhom(scope grants.Scope, spec *policy.Spec) string {
	project := shorten(spec.Session.Project, spec)
	switch {
	case scope == grants.ForUser:
		return "for every project"
	case scope == grants.ForConversation:
		return "for this conversation"
	case spec.Workspace == "":
		return "for commands that are run in " + project + " itself, which is no project (--user is for every project)"
	}
	return "for the project " + project
}

func until(expires time.Time) string {
	if expires.IsZero() {
		return ""
	}
	return ", until " + expires.Local().Format(time.DateTime)
}

// removal returns the command that removes a grant.
func removal(g grants.Stored, spec *policy.Spec) string {
	command := "cordon allow --remove "
	if g.Scope == grants.ForUser {
		command += "--user "
	}
	return command + config.StoredFlag(g.Grant, spec.Home)
}
