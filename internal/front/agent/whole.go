package agent

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/loader"
	"cordon/internal/supervise/run"
	"cordon/policies"
)

// Whole adds to a request what it takes to run the agent itself inside. It returns the command line, and what the user should know.
func (a *Agent) Whole(request *loader.Request, args []string) (argv, notes []string, err error) {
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
	a.Start, a.Tables, request.Agent = hostfs.RealPath(dir), []string{loader.TableWhole}, a.Agent

	if a.apis != nil {
		a.APIs = a.apis(a)
	}
	for _, name := range a.List("whole.apis") {
		api := a.api(name, "")
		// What the user's settings say of a key stands.
		api.Keys = slices.DeleteFunc(api.Keys, func(key string) bool {
			return a.apis != nil && slices.ContainsFunc(a.APIs, func(own loader.API) bool { return slices.Contains(own.Keys, key) })
		})
		if len(api.Keys) > 0 && len(api.Hosts) > 0 || api.Base != "" {
			a.APIs = append(a.APIs, api)
		}
	}
	if a.Login = !slices.ContainsFunc(a.APIs, func(api loader.API) bool { return len(api.Keys) > 0 }); a.Login {
		a.APIs = append(a.APIs, loader.API{Hosts: a.List("whole.login_hosts")})
		notes = append(notes, "no API key is in the environment, so the login that "+a.Title()+" has stored is inside, where its commands can read it")
	}
	notice, err := policies.Files.ReadFile("agents/notice.md")
	in := introduction{notice: string(notice), tier: func() policy.Tier {
		request.Environ = os.Environ()
		if spec, err := loader.Load(*request); err == nil { // the run reports a mistake
			return run.TierFor(spec)
		}
		return policy.TierFull
	}}
	if err == nil && a.introduce != nil {
		err = a.introduce(a, &in)
	}
	if request.Env = append(in.variables, request.Env...); len(args) > 0 && a.Lists("whole.subcommands", args[0]) {
		in.arguments = nil
	}
	notes = append(notes, in.notes...)
	return slices.Concat([]string{a.Program}, a.List("whole.arguments"), in.arguments, args), notes, err
}

// api returns one that common.toml describes, with the keys that are set. base overrules its own.
func (a *Agent) api(name, base string) loader.API {
	table := "api." + name + "."
	return loader.API{
		Keys: a.thoseSet(a.List(table + "keys")...), Hosts: a.List(table + "hosts"), Methods: a.List(table + "methods"), Paths: a.List(table + "paths"),
		Base: cmp.Or(base, a.Getenv(a.Text(table+"base"))),
	}
}

func (a *Agent) thoseSet(variables ...string) []string {
	return slices.DeleteFunc(variables, func(name string) bool { return a.Getenv(name) == "" })
}

// Furnish readies the session for the whole agent.
func (a *Agent) Furnish(spec *policy.Spec) error {
	if a.furnish == nil {
		return nil
	}
	return a.furnish(a, spec)
}

// An introduction has the agent tell its model where it is, since a file tool that is refused learns only that there is no such file.
type introduction struct {
	notice string
	// tier returns the one that the run will get.
	tier func() policy.Tier
	// These are the adapter's to fill in. notes are for the user.
	arguments, variables, notes []string
}

// keep writes a file that the agent can read inside, and returns its path.
func (a *Agent) keep(name, text string) (string, error) {
	path := filepath.Join(a.links, name)
	if have, _ := readText(path); have == text {
		return path, nil
	}
	return path, hostfs.Replace(path, []byte(text))
}
