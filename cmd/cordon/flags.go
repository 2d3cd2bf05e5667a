package main

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"cordon/internal/base/event"
	"cordon/internal/base/hint"
	"cordon/internal/base/policy"
	"cordon/internal/front/agent"
	"cordon/internal/front/asking"
	"cordon/internal/resolve/config"
	"cordon/internal/resolve/loader"
	"cordon/internal/supervise/run"
)

// options holds what the command line says about a run.
type options struct {
	request loader.Request

	// script is set by -c, and shell by --shell.
	script        bool
	shell         string
	json, quiet   bool
	help, version bool
	labels        labels
	// answers are those that the person has given after earlier runs of this command, under --ask.
	answers asking.Answers
	// learning is set for "cordon learn".
	learning bool
	// forAgent is set if the command is a shell with a script that an agent has issued.
	forAgent bool
	// onDenial, if set, gets each denial while the command runs. It must not block.
	onDenial func(event.Denial, *policy.View)
	// wholeAgent is set for "cordon agent run", where the command is the agent itself.
	wholeAgent *agent.Agent
}

// addPolicyFlags adds the flags that shape the policy. Those that stand for a key come from the table in config.
func (o *options) addPolicyFlags(flags *pflag.FlagSet) {
	builtin := strings.Join(config.BuiltinPolicies(), ", ")
	flags.Var((*onceValue)(&o.request.Policy), "policy", "add a policy, by `NAME` ("+builtin+") or as a file")
	o.addRootFlag(flags)
	if o.request.Limits == nil {
		o.request.Limits = map[policy.Resource]string{} // The MCP server adds a limit of its own.
	}
	for _, flag := range config.AllFlags() {
		added := flags.VarPF(&keyFlag{flag, &o.request.Flags}, flag.Name, "", flag.Usage)
		if flag.Kind == config.Switch {
			added.NoOptDefVal = "true"
		}
	}
	flags.BoolVarP(&o.quiet, "quiet", "q", false, "print no notes, only warnings and errors")
}

func (o *options) addRootFlag(flags *pflag.FlagSet) {
	flags.Var((*onceValue)(&o.request.Root), "root", "make `DIR` the workspace")
}

// addCommandFlags adds the flags of every subcommand that runs a command.
func (o *options) addCommandFlags(flags *pflag.FlagSet) {
	flags.BoolVarP(&o.script, "script", "c", false, "take the first argument as a shell script")
	flags.Var((*onceValue)(&o.shell), "shell", "run the script with `SHELL` instead of bash")
	o.addPolicyFlags(flags)
	o.addLabelFlag(flags)
}

func (o *options) addLabelFlag(flags *pflag.FlagSet) {
	flags.Var(&o.labels, "label", "record `KEY=VALUE` with the run, such as agent=claude")
}

// runFlags returns the flags of a plain run. Parsing stops at the command's name.
func (o *options) runFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("cordon", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetInterspersed(false)
	flags.SortFlags = false
	o.addCommandFlags(flags)
	flags.BoolVar(&o.json, "json", false, "capture the output and print the result as one JSON object")
	flags.VarPF(&o.answers, asking.AnswerFlag, "", "").Hidden = true
	flags.BoolVarP(&o.help, "help", "h", false, "show this help")
	flags.BoolVar(&o.version, "version", false, "show the version")
	return flags
}

// requestHere returns the request for a policy that the flags make, with this process's environment.
func (o *options) requestHere() loader.Request {
	request := o.request
	request.Environ = os.Environ()
	request.CheckTier = run.CheckTier
	return request
}

// load returns the policy that the options ask for.
func (o *options) load() (*policy.Spec, error) { return loader.Load(o.requestHere()) }

// sketch returns the part of a Spec that can be known even if the policy is broken, such as the workspace and
// cordon's own directories. No command may run under it.
func (o *options) sketch() (*policy.Spec, error) { return loader.Sketch(o.requestHere()) }

// findProject looks for the workspace, and does not read its policy.
func (o *options) findProject() (*loader.Project, error) { return loader.FindProject(o.requestHere()) }

// flagError adds a hint to an error of pflag's. command is "cordon", or the path of a subcommand as in "cordon log".
func flagError(err error, flags *pflag.FlagSet, command string) error {
	seeHelp := "see " + command + " --help"
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return usageError(err.Error(), seeHelp)
	}
	name := unknown.GetSpecifiedName()
	subcommand, isSubcommand := strings.CutPrefix(command, "cordon ")
	if isSubcommand && new(options).runFlags().Lookup(name) != nil {
		return usageError("--"+name+" does not apply to "+subcommand, seeHelp)
	}
	var names []string
	flags.VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			names = append(names, f.Name)
		}
	})
	if near := hint.Nearest(name, names); near != "" {
		return usageError(err.Error(), "did you mean --"+near+"?")
	}
	takesCommand := !isSubcommand || flags.Lookup("script") != nil || command == "cordon agent run"
	if !takesCommand {
		return usageError(err.Error(), seeHelp)
	}
	return usageError(err.Error(), "cordon's flags come first and the command's own after its name; "+seeHelp)
}

// asksForJSON looks for --json in a command line that could not be parsed.
func asksForJSON(args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.Contains(args, "--json")
}
