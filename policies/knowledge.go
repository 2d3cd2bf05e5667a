package policies

// NetworkData is the content of data/network.toml.
type NetworkData struct {
	Proxy ProxyVariables `toml:"proxy"`
	Trust TrustStores    `toml:"trust"`
	// Credentials tell the broker which parts of an HTTP request can carry a credential.
	Credentials CredentialNames `toml:"pinning"`
}

// ProxyVariables are the variables by which programs find a proxy.
type ProxyVariables struct {
	HTTP  List `toml:"http"`
	SOCKS List `toml:"socks"`
	// Except holds the variables that list the hosts to reach without a proxy.
	Except List `toml:"except"`
}

// TrustStores say where programs look for certificate authorities.
type TrustStores struct {
	Variables List `toml:"variables"`
	Bundles   List `toml:"bundles"`
}

// CredentialNames are patterns for the names of headers and query parameters, in lower-case letters and digits.
type CredentialNames struct {
	// Headers may carry a credential, unless they are also among HarmlessHeaders.
	Headers         List `toml:"headers"`
	HarmlessHeaders List `toml:"harmless_headers"`
	Parameters      List `toml:"parameters"`
	// Overrides would make a server act on another method or path than the one that the broker checked.
	Overrides List `toml:"overrides"`
}

// GitKeysData is the content of data/gitkeys.toml.
type GitKeysData struct {
	Git GitSettings `toml:"git"`
}

// GitSettings are the settings that a command may change in a repository's config.
type GitSettings struct {
	Harmless List `toml:"harmless"`
	// Addresses are harmless if their value has no scheme, or one of Schemes.
	Addresses List `toml:"addresses"`
	Schemes   List `toml:"schemes"`
	// Modes are harmless unless their value is a command.
	Modes List `toml:"modes"`
	// Formats are harmless if their value is one of FormatNames.
	Formats     List `toml:"formats"`
	FormatNames List `toml:"format_names"`
	// IfNew are harmless only in a repository that the command has made.
	IfNew List `toml:"if_new"`
}

// ReducedData is the content of data/reduced.toml.
type ReducedData struct {
	Relocated RelocationVariables `toml:"moved"`
}

// RelocationVariables lead programs to the command's own files in a tier that cannot mount them in their usual places.
type RelocationVariables struct {
	// Files read "VARIABLE PATH": the variable is set to the command's copy of that file.
	Files List `toml:"files"`
	// Options read "VARIABLE OPTION": the option is added to the variable.
	Options List `toml:"options"`
}

// SignalsData is the content of data/signals.toml.
type SignalsData struct {
	SIGCHLD SignalPrograms `toml:"sigchld"`
}

// SignalPrograms hold patterns for the names of the programs whose signal handler gets SA_RESTART.
type SignalPrograms struct {
	Restart List `toml:"restart"`
}

// NotesData is the content of data/notes.toml. It decides what is worth a note, and never what a command may do.
type NotesData struct {
	// Harmless refusals are never worth a note. Incidental ones are worth a note only if the command fails.
	Harmless   Refusals      `toml:"harmless"`
	Incidental Refusals      `toml:"incidental"`
	Hosts      HostHints     `toml:"hosts"`
	Marks      CacheMarks    `toml:"marks"`
	Arguments  ArgumentHints `toml:"arguments"`
	Home       HomeHints     `toml:"home"`
	Secret     SecretHints   `toml:"secret"`
}

// Refusals are patterns for what was refused, by its kind. Each reads "TARGET", or "COMMAND LINE: TARGET".
type Refusals struct {
	Read    List `toml:"read"`
	Write   List `toml:"write"`
	Connect List `toml:"connect"`
	Syscall List `toml:"syscall"`
	Env     List `toml:"env"`
}

// HostHints help to guess which host and port a command means.
type HostHints struct {
	// Ports read "PROGRAM PORT OPTION": the program's usual port, and its option for another.
	Ports List `toml:"ports"`
	// Endings are top-level domains that are unlikely to be a file's extension.
	Endings List `toml:"endings"`
}

// CacheMarks name, as [Refusals] do, the files in a cache whose time a tool sets only to say that it used them.
type CacheMarks struct {
	Use List `toml:"use"`
}

// ArgumentHints help to tell which words of a command line are paths.
type ArgumentHints struct {
	// Text holds the options whose value is a pattern or a message, and Code those whose value may be a program.
	Text List `toml:"text"`
	Code List `toml:"code"`
	// PatternFirst holds the programs whose first operand is a pattern.
	PatternFirst List `toml:"pattern_first"`
	// TargetLast holds the programs that write to their last operand.
	TargetLast List `toml:"target_last"`
	// Unread holds the programs that do not read the files that they are given.
	Unread List `toml:"unread"`
	// Searches holds the command lines that search every file in a tree.
	Searches List `toml:"searches"`
}

// HomeHints describe paths in the home directory.
type HomeHints struct {
	// Settings are the dotfiles that people keep, as opposed to tools.
	Settings List `toml:"settings"`
	// Broad directories hold too much for cordon to suggest granting them.
	Broad List `toml:"broad"`
}

// SecretHints hold patterns for the names of files that are secrets wherever they lie.
type SecretHints struct {
	Names List `toml:"names"`
}

// ProjectsData is the content of data/projects.toml, which "cordon init" uses.
type ProjectsData struct {
	Toolchains []ProjectToolchain `toml:"toolchain"`
}

// A ProjectToolchain says how to tell that a project uses a toolchain, and what to suggest for it.
type ProjectToolchain struct {
	Name string
	// Markers are the names of the toolchain's manifests, and Settings those of its files that may hold a secret.
	Markers  List `toml:"markers"`
	Settings List `toml:"settings"`
	// Variables are often needed, but are not passed by default.
	Variables List `toml:"variables"`
	// MirrorCommands read "VARIABLE: COMMAND" or "VARIABLE". The variable, or else the output, names package mirrors.
	MirrorCommands List `toml:"mirror_commands"`
	// MirrorFiles are the user's files of settings that may name package mirrors.
	MirrorFiles List `toml:"mirror_files"`
}

// HookToolsData is the content of data/hooktools.toml.
type HookToolsData struct {
	Git     GitHooks    `toml:"git"`
	Scripts HookScripts `toml:"scripts"`
	Tools   []HookTool  `toml:"tool"`
}

// GitHooks lists the names of the hooks that git runs.
type GitHooks struct {
	Hooks List `toml:"hooks"`
}

// HookScripts hold patterns for the names of directories.
type HookScripts struct {
	// Wrappers hold hooks that run the scripts in the directory above.
	Wrappers List `toml:"wrappers"`
	// Folders hold nothing but the scripts of hooks.
	Folders List `toml:"folders"`
}

// A HookTool is a program that installs git hooks, and takes what they do from files in the work tree.
type HookTool struct {
	Name  string
	Marks List `toml:"marks"`
	// Settings and Scripts are relative to the work tree, and Git to the git directory.
	Settings List `toml:"settings"`
	Scripts  List `toml:"scripts"`
	Git      List `toml:"git"`
	// Arguments come before a path in the hook's text.
	Arguments List `toml:"arguments"`
	// Start reads "FILE TEXT": in that file beside the hook, the text comes before the tool's working directory.
	Start List `toml:"start"`
	// These keys of the settings name further settings, directories of scripts, and other files.
	SettingsKeys List `toml:"settings_keys"`
	ScriptsKeys  List `toml:"scripts_keys"`
	FileKeys     List `toml:"file_keys"`
}
