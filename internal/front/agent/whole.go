package agent

import (
	"cmp"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/enforce/relocate"
	"cordon/internal/front/agent/addeddirs"
	"cordon/internal/resolve/loader"
	"cordon/internal/supervise/run"
)

// A launch is what an adapter adds to the start of an agent that is confined as a whole.
//
// Its main job is to pass policies.AgentNotice to the model. Without that the model would not know that it is
// confined, since a file tool that is refused a hidden file learns only that there is no such file.
type launch struct {
	// request is the run's request for its policy.
	request loader.Request
	// arguments come before the user's own. variables are written as NAME=VALUE.
	arguments, variables []string
	// notes are for the user.
	notes []string
}

// hasMounts reports whether the run will get a tier with mounts.
func (l *launch) hasMounts() bool {
	request := l.request
	request.Environ = os.Environ()
	request.SkipsSurveys = true
	spec, err := loader.Load(request)
	if err != nil {
		return true // The run itself reports the error, and does not start.
	}
	return run.TierFor(spec).Traits().HasMounts
}

// TierWarnings returns what the tier would otherwise warn of only at the end of a run, which for a whole agent is hours
// too late.
func TierWarnings(spec *policy.Spec) []string {
	if note := relocate.NoteOnCredential(spec); note != "" && !run.TierFor(spec).Traits().HasMounts {
		return []string{note}
	}
	return nil
}

// Whole adds to request what it takes to run the agent itself confined. args are the user's arguments for the agent.
// It returns the command line, and notes for the user.
func (a *Agent) Whole(request *loader.Request, args []string) (argv, notes []string, err error) {
	a.Program, err = a.findProgram()
	if err != nil {
		return nil, nil, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, nil, err
	}
	a.Start = hostfs.RealPath(dir)
	a.Tables = []string{loader.TableWhole}
	request.Agent = a.Agent
	// The agent's own ids come from inside the sandbox, so the whole run counts as one conversation.
	request.Conversation = a.Name + "-run:" + strconv.FormatUint(rand.Uint64(), 16) //nolint:gosec // It is no secret.

	a.APIs = a.allAPIs()
	a.Login = !slices.ContainsFunc(a.APIs, func(api loader.API) bool { return len(api.Keys) > 0 })
	if a.Login {
		a.APIs = append(a.APIs, loader.API{Hosts: a.Data.Whole.LoginHosts.Values()})
		notes = append(notes, "no API key is in the environment, so the login that "+a.Title()+
			" has stored is inside, where its commands can read it")
	}

	added := addeddirs.Named(a.Name, args, a.Start, a.Home)
	granting := *request
	granting.Environ = os.Environ()
	notes = append(notes, addeddirs.Grant(granting, added)...)

	l := &launch{request: *request}
	if a.adapter.prepareLaunch != nil {
		if err := a.adapter.prepareLaunch(a, l); err != nil {
			return nil, nil, err
		}
	}
	request.Env = slices.Concat(l.variables, request.Env) // The user's own come last, and so take precedence.
	if len(args) > 0 && a.Data.Whole.Subcommands.Matches(args[0]) {
		l.arguments = nil // Such a subcommand would refuse them.
	}
	argv = slices.Concat([]string{a.Program}, a.Data.Whole.Arguments.Values(), l.arguments, args)
	return argv, append(notes, l.notes...), nil
}

// findProgram returns the agent's executable. One that PATH has only under a relative directory does not count.
func (a *Agent) findProgram() (string, error) {
	programs := a.Data.About.Programs
	for _, name := range programs.Values() {
		if path, _ := exec.LookPath(name); filepath.IsAbs(path) {
			return path, nil
		}
	}
	return "", &policy.Error{
		Cause: "there is no " + programs.First() + " on PATH",
		Hint:  "install " + a.Title() + " first",
	}
}

// allAPIs returns the APIs that the user's settings for the agent name,
// and those of its usual APIs for which the environment has a key or a base URL.
func (a *Agent) allAPIs() []loader.API {
	var configured []loader.API
	if a.adapter.configuredAPIs != nil {
		configured = a.adapter.configuredAPIs(a)
	}
	isConfigured := func(key string) bool {
		return slices.ContainsFunc(configured, func(api loader.API) bool { return slices.Contains(api.Keys, key) })
	}
	apis := slices.Clone(configured)
	for _, name := range a.Data.Whole.APIs.Values() {
		api := a.knownAPI(name, "")
		// If the settings send a key to another URL, it does not go to the usual hosts as well.
		api.Keys = slices.DeleteFunc(api.Keys, isConfigured)
		hasKeyForHosts := len(api.Keys) > 0 && len(api.Hosts) > 0
		if hasKeyForHosts || api.Base != "" {
			apis = append(apis, api)
		}
	}
	return apis
}

// knownAPI returns an API of policies/agents/common.toml, with those of its keys that are set in the environment.
// baseURL, unless it is empty, takes precedence over the one in the environment.
func (a *Agent) knownAPI(name, baseURL string) loader.API {
	api := a.Data.API(name)
	return loader.API{
		Keys:    a.thoseSet(api.Keys.Values()...),
		Hosts:   api.Hosts.Values(),
		Methods: api.Methods.Values(),
		Paths:   api.Paths.Values(),
		Base:    cmp.Or(baseURL, a.Getenv(api.Base.Value)),
	}
}

// thoseSet returns those of the variables that have a value in the environment.
func (a *Agent) thoseSet(variables ...string) []string {
	return slices.DeleteFunc(variables, func(name string) bool { return a.Getenv(name) == "" })
}

// PrepareSession puts into the session what the agent needs there. Call it once the policy that [Agent.Whole] has
// asked for is loaded, before the agent starts.
func (a *Agent) PrepareSession(spec *policy.Spec) error {
	if a.adapter.prepareSession == nil {
		return nil
	}
	return a.adapter.prepareSession(a, spec)
}

// provideFile writes a file under linksDir, which the confined agent can read. It returns the file's path.
func (a *Agent) provideFile(name, text string) (string, error) {
	path := filepath.Join(a.linksDir, name)
	if present, err := ReadText(path); err == nil && present == text {
		return path, nil
	}
	return path, hostfs.Replace(path, []byte(text))
}
