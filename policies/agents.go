package policies

// An Agent is a coding agent's file in agents/, on top of agents/common.toml.
type Agent struct {
	// Name is the file's name without ".toml".
	Name    string
	About   AgentAbout   `toml:"agent"`
	Config  AgentConfig  `toml:"config"`
	Scripts AgentScripts `toml:"scripts"`
	Tools   AgentTools   `toml:"tools"`
	Fields  AgentFields  `toml:"fields"`
	// Always applies in every mode.
	Always AgentRules `toml:"always"`
	// Commands applies to the agent's commands and file tools, when each command is confined by itself.
	Commands AgentRules `toml:"commands"`
	// Files applies to the agent's file tools alone.
	Files AgentRules `toml:"files"`
	// Whole applies under "cordon agent run", which confines the agent itself.
	Whole    WholeAgent `toml:"whole"`
	Harmless Refusals   `toml:"harmless"`
	APIs     []API      `toml:"api"`
}

// AgentList is the type of [Agents].
type AgentList []Agent

// Named returns the agent with this name, or nil if there is none.
func (l AgentList) Named(name string) *Agent {
	for i := range l {
		if l[i].Name == name {
			return &l[i]
		}
	}
	return nil
}

// API returns the API with this name, or an empty one if there is none.
func (a *Agent) API(name string) API {
	for _, api := range a.APIs {
		if api.Name == name {
			return api
		}
	}
	return API{}
}

// AgentAbout holds an agent's names and directories.
type AgentAbout struct {
	Title Entry `toml:"title"`
	// Programs are the names under which the agent may be on PATH.
	Programs List `toml:"program"`
	// State and Config are candidates. The first whose variable is set becomes $AGENT_STATE or $AGENT_CONFIG.
	State  List `toml:"state"`
	Config List `toml:"config"`
	// Root is the variable in which the agent gives hooks its project's directory.
	Root Entry `toml:"root"`
	// Shell is set if the agent runs its commands in the user's shell.
	Shell Entry `toml:"shell"`
}

// AgentConfig names an agent's files of settings.
type AgentConfig struct {
	// User and Project are where "cordon agent add" writes: the first file that exists, or else the last.
	User          List `toml:"user"`
	Project       List `toml:"project"`
	UserPlugin    List `toml:"user_plugin"`
	ProjectPlugin List `toml:"project_plugin"`
	// Read holds the files that "cordon agent status" reads. A later one overrides an earlier one.
	Read List `toml:"read"`
	// Off and Sandbox read "SETTING VALUE". They switch hooks off, and the agent's own sandbox on.
	Off     List `toml:"off"`
	Sandbox List `toml:"sandbox"`
}

// AgentScripts say where Claude Code's hooks and MCP servers are declared. agents/claude.toml explains each key.
type AgentScripts struct {
	User               List `toml:"user"`
	Servers            List `toml:"servers"`
	Project            List `toml:"project"`
	ManagedDirectories List `toml:"managed_directories"`
	Managed            List `toml:"managed"`
	Plugin             List `toml:"plugin"`
	Marketplace        List `toml:"marketplace"`
	Marketplaces       List `toml:"marketplaces"`
	Flags              List `toml:"flags"`
	ListFlags          List `toml:"list_flags"`
}

// AgentTools are patterns for the names of an agent's tools, by what the tools do.
type AgentTools struct {
	Shell  List `toml:"shell"`
	Read   List `toml:"read"`
	Write  List `toml:"write"`
	Patch  List `toml:"patch"`
	Search List `toml:"search"`
	List   List `toml:"list"`
	Other  List `toml:"other"`
	// Refused tools cannot be checked, and so are never allowed.
	Refused List `toml:"refused"`
	// Guessing tools search the project when they are given a relative path that does not exist.
	Guessing List `toml:"guessing"`
	// Excludes is the field of a search tool's input that can leave files out.
	Excludes Entry `toml:"excludes"`
}

// AgentFields name the fields of any tool's input that hold paths, a filter on the files to search, or a patch.
type AgentFields struct {
	Paths   List `toml:"paths"`
	Filters List `toml:"filters"`
	Patches List `toml:"patches"`
	// Contents hold a file's whole new text. OldTexts hold a part of it that is to be replaced by one of NewTexts.
	Contents List `toml:"contents"`
	OldTexts List `toml:"old_texts"`
	NewTexts List `toml:"new_texts"`
}

// AgentRules are what an agent adds to the policy.
type AgentRules struct {
	Read    List `toml:"read"`
	Write   List `toml:"write"`
	Cache   List `toml:"cache"`
	Protect List `toml:"protect"`
	Pass    List `toml:"pass"`
	// Shown files are not hidden, although the built-in rules list them as secrets.
	Shown List `toml:"shown"`
	// Login files hold the agent's stored login. They are shown only if it has no API key.
	Login List `toml:"login"`
	// Profiles are shell profiles, which cordon replaces by one that only sets PATH.
	Profiles List `toml:"profiles"`
}

// WholeAgent is what "cordon agent run" needs to know.
type WholeAgent struct {
	AgentRules
	// APIs are names in [Agent.APIs]. If none of them has a key, the agent may reach LoginHosts instead.
	APIs       List `toml:"apis"`
	LoginHosts List `toml:"login_hosts"`
	// Arguments are added to the agent's command line.
	Arguments List `toml:"arguments"`
	// Subcommands are patterns for the subcommands that refuse the flag by which cordon passes [AgentNotice].
	Subcommands List `toml:"subcommands"`
}

// An API is a model's HTTP API.
type API struct {
	Name string
	// Keys are the variables that may hold a key for it.
	Keys  List `toml:"keys"`
	Hosts List `toml:"hosts"`
	// Base is a variable. If it is set, its URL takes the place of Hosts.
	Base Entry `toml:"base"`
	// Methods and Paths, if there are any, limit the requests that get the key.
	Methods List `toml:"methods"`
	Paths   List `toml:"paths"`
}
