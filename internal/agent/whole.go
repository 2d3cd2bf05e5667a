package agent

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"cordon/internal/policy"
)

// Whole adds to a request what it takes to run the agent itself inside. It returns the command line, and what the user should know.
func (a *Agent) Whole(request *policy.Request, args []string) (argv, notes []string, err error) {
	names := a.List("agent.program")
	for _, name := range names {
		if a.Program, _ = exec.LookPath(name); filepath.IsAbs(a.Program) { // one that is not there has no path
			break
		}
	}
	if !filepath.IsAbs(a.Program) {
		return nil, nil, &policy.Error{Cause: "there is no " + names[0] + " on PATH", Hint: "install " + a.Title() + " first"}
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, nil, err
	}
	a.Start, a.Tables, request.Agent = policy.RealPath(dir), []string{policy.TableWhole}, a.Agent

	if a.apis != nil {
		a.APIs = a.apis(a)
	}
	for _, name := range a.List("whole.apis") {
		api := a.api(name, "")
		// What the user's settings say of a key stands.
		api.Keys = slices.DeleteFunc(api.Keys, func(key string) bool {
			return a.apis != nil && slices.ContainsFunc(a.APIs, func(own policy.API) bool { return slices.Contains(own.Keys, key) })
		})
		if len(api.Keys) > 0 && len(api.Hosts) > 0 || api.Base != "" {
			a.APIs = append(a.APIs, api)
		}
	}
	if a.Login = !slices.ContainsFunc(a.APIs, func(api policy.API) bool { return len(api.Keys) > 0 }); a.Login {
		a.APIs = append(a.APIs, policy.API{Hosts: a.List("whole.login_hosts")})
		notes = append(notes, "no API key is in the environment, so the login that "+a.Title()+" has stored is inside, where its commands can read it")
	}
	return slices.Concat([]string{a.Program}, a.List("whole.arguments"), args), notes, nil
}

// api returns one that common.toml describes, with the keys that are set. base overrules its own.
func (a *Agent) api(name, base string) policy.API {
	table := "api." + name + "."
	return policy.API{
		Keys: a.thoseSet(a.List(table + "keys")...), Hosts: a.List(table + "hosts"), Methods: a.List(table + "methods"), Paths: a.List(table + "paths"),
		Base: cmp.Or(base, a.Getenv(a.Text(table+"base"))),
	}
}

func (a *Agent) thoseSet(variables ...string) []string {
	return slices.DeleteFunc(variables, func(name string) bool { return a.Getenv(name) == "" })
}

// Furnisher returns what readies the session for the whole agent, or nil.
func (a *Agent) Furnisher(tier policy.Tier) func(*policy.Spec) error {
	if a.furnish == nil {
		return nil
	}
	return func(spec *policy.Spec) error { return a.furnish(a, spec, tier) }
}
