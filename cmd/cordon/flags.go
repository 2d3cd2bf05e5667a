package main

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"cordon/internal/base/hint"
	"cordon/internal/base/policy"
	"cordon/internal/resolve/loader"
)

type options struct {
	request loader.Request

	script        bool
	shell         string
	json, quiet   bool
	help, version bool
	labels        labels
	learning      bool
	// forAgent is set if the command is a shell with an agent's script.
	forAgent bool
	// furnish is set if the command is a whole agent, and readies its session.
	furnish func(*policy.Spec) error
}

var limitUsage = map[policy.Resource]string{
	policy.Memory:    "end the command if it uses more memory than `SIZE`, such as 512m or '2 GiB'",
	policy.Pids:      "end the command if it has more than `COUNT` processes and threads",
	policy.CPUs:      "let the command use `COUNT` CPUs",
	policy.CPUTime:   "end the command once its processes have computed for `DURATION`",
	policy.Disk:      "end the command if what it writes takes up more than `SIZE`",
	policy.OpenFiles: "let each process have `COUNT` open files",
	policy.Output:    "with --json, keep `SIZE` of stdout and of stderr",
}

// addPolicyFlags adds the flags that shape the policy.
func (o *options) addPolicyFlags(flags *pflag.FlagSet) {
	r := &o.request
	flags.Var((*filled)(&r.Policy), "policy", "add a policy, by `NAME` (default, readonly, build, strict) or as a file")
	o.addRootFlag(flags)
	flags.StringArrayVar(&r.Read, "read", nil, "let the command read `PATH`")
	flags.StringArrayVar(&r.Write, "write", nil, "let the command read and write `PATH`")
	flags.StringArrayVar(&r.Hide, "hide", nil, "hide `PATH` from the command")
	flags.StringArrayVar(&r.Sockets, "socket", nil, "let the command connect to the Unix socket at `PATH`")
	flags.StringArrayVar(&r.Env, "env", nil, "pass a variable, or set it: `NAME[=VALUE]`")
	flags.StringArrayVar(&r.Net, "net", nil, "let the command reach `HOST[:PORT]`: a name, '*.NAME', an address, a range, or '*'")
	flags.StringArrayVar(&r.HostPorts, "host-port", nil, "let the command reach `PORT` on the host's loopback")
	flags.StringArrayVar(&r.Publish, "publish", nil, "let the host reach the command's server at `PORT`, on loopback")
	flags.Var((*latest)(&r.Timeout), "timeout", "end the command after `DURATION`, such as 30s or '2 min'")
	if r.Limits == nil {
		r.Limits = map[policy.Resource]string{}
	}
	for _, resource := range policy.Resources {
		flags.Var(limitFlag{r.Limits, resource}, resource.Flag(), limitUsage[resource])
	}
	flags.Var((*filled)(&r.Session), "session", "use the project's session `NAME`: another home, /tmp and loopback")
	flags.BoolVar(&r.Ephemeral, "ephemeral", false, "use a session that is made for this run and destroyed after it")
	flags.BoolVar(&r.Review, "review", false, "run on a copy of the workspace, whose changes wait for cordon review")
	flags.Var((*filled)(&r.Tier), "tier", "require the `TIER` full, or force reduced; otherwise the best that works")
	flags.BoolVarP(&o.quiet, "quiet", "q", false, "print no notes, only warnings and errors")
}

func (o *options) addRootFlag(flags *pflag.FlagSet) {
	flags.Var((*filled)(&o.request.Root), "root", "make `DIR` the workspace")
}

// addCommandFlags adds the flags of whatever runs a command.
func (o *options) addCommandFlags(flags *pflag.FlagSet) {
	flags.BoolVarP(&o.script, "script", "c", false, "take the first argument as a shell script")
	flags.Var((*filled)(&o.shell), "shell", "run the script with `SHELL` instead of bash")
	o.addPolicyFlags(flags)
	o.addLabelFlag(flags)
}

func (o *options) addLabelFlag(flags *pflag.FlagSet) {
	flags.Var(&o.labels, "label", "record `KEY=VALUE` with the run, such as agent=claude")
}

func (o *options) runFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("cordon", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetInterspersed(false)
	flags.SortFlags = false
	o.addCommandFlags(flags)
	flags.BoolVar(&o.json, "json", false, "capture the output and print the result as one JSON object")
	flags.BoolVarP(&o.help, "help", "h", false, "show this help")
	flags.BoolVar(&o.version, "version", false, "show the version")
	return flags
}

func (o *options) load() (*policy.Spec, error) {
	o.request.Environ = os.Environ()
	return loader.Load(o.request)
}

func (o *options) sketch() (*policy.Spec, error) {
	o.request.Environ = os.Environ()
	return loader.Sketch(o.request)
}

// A filled is a flag that refuses an empty value. Taking --policy "$UNSET" for
// no flag at all would run the command with less confinement than was meant.
type filled string

func (f *filled) String() string { return string(*f) }
func (f *filled) Type() string   { return "string" }

func (f *filled) Set(value string) error {
	switch {
	case value == "":
		return errors.New("the value is empty")
	case *f != "" && string(*f) != value:
		return errors.New("the flag was already given")
	}
	*f = filled(value)
	return nil
}

// A latest is a filled that can be given again, as by someone who follows a note.
type latest filled

func (l *latest) String() string { return string(*l) }
func (l *latest) Type() string   { return "string" }

func (l *latest) Set(value string) error {
	*l = ""
	return (*filled)(l).Set(value)
}

// A limitFlag can be given again too.
type limitFlag struct {
	limits   map[policy.Resource]string
	resource policy.Resource
}

func (f limitFlag) String() string { return f.limits[f.resource] }
func (f limitFlag) Type() string   { return "string" }

func (f limitFlag) Set(value string) error {
	f.limits[f.resource] = value
	return new(filled).Set(value)
}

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
	flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	if near := hint.Nearest(name, names); near != "" {
		return usageError(err.Error(), "did you mean --"+near+"?")
	}
	if isSubcommand && flags.Lookup("script") == nil && command != "cordon agent run" {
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
