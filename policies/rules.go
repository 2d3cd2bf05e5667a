package policies

// Rules are what lies beneath every policy: default.toml, and the files in data/ that it builds on.
// A key that several of the files have holds the entries of them all.
type Rules struct {
	FS        FileRules      `toml:"fs"`
	Cache     CacheRules     `toml:"cache"`
	Workspace WorkspaceRules `toml:"workspace"`
	Survey    SurveyRules    `toml:"survey"`
	Toolchain ToolchainRules `toml:"toolchain"`
	Git       GitRules       `toml:"git"`
	SSH       SSHRules       `toml:"ssh"`
	Agents    AgentSettings  `toml:"agents"`
	Env       EnvRules       `toml:"env"`
	Offline   OfflineRules   `toml:"offline"`
	Seatbelt  SeatbeltRules  `toml:"seatbelt"`
	Limits    Settings       `toml:"limits"`
	// CacheSettings are the tools that can store the place of their cache in a file of settings.
	CacheSettings []CacheSetting `toml:"stored"`
	// ToolSettings are the tools that need a setting to work inside.
	ToolSettings []ToolSetting `toml:"told"`
}

// FileRules say what the command sees of the file tree.
type FileRules struct {
	Read    List `toml:"read"`
	Hide    List `toml:"hide"`
	Protect List `toml:"protect"`
	Devices List `toml:"devices"`
	// Private, Temporary and Memory are directories that start empty and are the command's own.
	// They keep their content for the session, until a reboot, and for one run.
	Private   List `toml:"private"`
	Temporary List `toml:"temporary"`
	Memory    List `toml:"memory"`
	// Scratch and ScratchTemporary are like Private and Temporary, unless the policy makes them writable.
	Scratch          List `toml:"scratch"`
	ScratchTemporary List `toml:"scratch_temporary"`
	// State holds the paths in the private home, besides dot paths and caches, that a command may write.
	State List `toml:"state"`
	// RootOnly holds directories whose entries are hidden from root if other users may not read them.
	RootOnly List `toml:"root_only"`
}

// CacheRules name the caches of tools. The command sees the host's content, and its writes stay in its session.
type CacheRules struct {
	// Downloads are read-only where no overlay can be mounted. Written caches start empty there.
	Downloads List `toml:"downloads"`
	Written   List `toml:"written"`
	// Options read "VARIABLE PREFIX": a word of the variable that starts with the prefix names a cache of downloads.
	Options List `toml:"options"`
}

// WorkspaceRules say which directories cannot be a workspace.
type WorkspaceRules struct {
	Never List `toml:"never"`
	// MarkedOnly holds trees in which a workspace needs .git or .cordon.toml.
	MarkedOnly List `toml:"marked_only"`
}

// SurveyRules hold patterns for the names of directories and files in a project.
type SurveyRules struct {
	// Skip names the directories that the survey does not enter, and Shallow those whose subdirectories it does not.
	Skip    List `toml:"skip"`
	Shallow List `toml:"shallow"`
}

// ToolchainRules help to find the toolchains that no rule names.
type ToolchainRules struct {
	// Settings are files that the command may read unless they seem to hold a secret.
	Settings List `toml:"settings"`
	// Markers are paths by which the parent of a directory on PATH is known to be a toolchain.
	Markers List `toml:"markers"`
}

// GitRules say which of git's files are protected, and what the command sees of git's configuration.
type GitRules struct {
	// Protect holds paths relative to a git directory.
	Protect List `toml:"protect"`
	// Config holds the files of which the command sees a copy, and Sections the sections that the copy keeps.
	Config   List `toml:"config"`
	Sections List `toml:"sections"`
	// Paths holds the settings whose value is a file that the command may read.
	Paths List `toml:"paths"`
}

// SSHRules name the files that ssh's system-wide configuration includes.
type SSHRules struct {
	Includes List `toml:"includes"`
}

// AgentSettings name the user's own settings of coding agents, which no command may write.
type AgentSettings struct {
	Protect List `toml:"protect"`
}

// EnvRules hold patterns for the variables that are passed to the command.
type EnvRules struct {
	Pass List `toml:"pass"`
	// NotByValue holds those that do not pass merely because their value is harmless.
	NotByValue List `toml:"not_by_value"`
}

// OfflineRules hold the variables, as "NAME=VALUE", that are set while the network is closed.
type OfflineRules struct {
	Set List `toml:"set"`
}

// SeatbeltRules adapt programs to the seatbelt tier. Only [MacOSBase] has them.
type SeatbeltRules struct {
	// Temporary reads "VARIABLE NAME": the variable is set to that name in the command's temporary directory.
	Temporary List `toml:"temporary"`
	// Options read "VARIABLE OPTION": the option is added to the variable.
	Options List `toml:"options"`
	// Ports are those on which a command can reach its own servers.
	Ports List `toml:"ports"`
}

// A CacheSetting says where a tool may have stored the place of its cache.
type CacheSetting struct {
	Name string
	// Files are candidates. The tool reads the first whose variables are all set.
	Files List `toml:"file"`
	// Keys read "KEY VARIABLE": the key in the file stands for the variable. "KEY" alone has the same name for both.
	Keys List `toml:"keys"`
}

// A ToolSetting is a setting that cordon gives to the program Name, if that is on PATH.
type ToolSetting struct {
	Name string
	// Values are candidates. The first whose variables are all set goes into Variable.
	Values   List  `toml:"value"`
	Variable Entry `toml:"variable"`
	// The value is also written, after Key, to the first of Files whose variables are all set.
	Files List  `toml:"file"`
	Key   Entry `toml:"key"`
}
