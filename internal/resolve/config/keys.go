package config

import (
	"slices"
	"strings"

	"cordon/internal/base/policy"
)

// The keys that code outside the table refers to. Other keys need no constant.
const (
	KeyRead           = "fs.read"
	KeyWrite          = "fs.write"
	KeyHide           = "fs.hide"
	KeyProtect        = "fs.protect"
	KeyPrune          = "fs.prune"
	KeyCache          = "fs.cache"
	KeySockets        = "fs.sockets"
	KeyDevices        = "fs.devices"
	KeyPass           = "env.pass"
	KeySet            = "env.set"
	KeyAllow          = "net.allow"
	KeyHostPorts      = "net.host_ports"
	KeySession        = "session.name"
	KeyAllowCommands  = "commands.allow"
	KeyEmptyWorkspace = "strict.empty_workspace"

	keyExtends    = "extends"
	keyTier       = "tier"
	keyCredential = "credential"
	keyTimeout    = "limits.timeout"
	keyEphemeral  = "session.ephemeral"
	keyApproval   = "approval"
	keyAsk        = "ask"
)

// A key is one row of the table of policy keys.
type key struct {
	// name is the table and the key, as in "fs.read".
	name string
	// value says what the key takes, and checks it.
	value valueType
	// flag is the flag that stands for the key, if there is one.
	flag Flag
	// grantable is set if "cordon allow" can store a value of the key.
	grantable bool
	// untrusted says what the key does in a layer that only narrows.
	untrusted narrowing
	// set stores one value. It is nil if package loader applies the key.
	set func(*Merged, Entry)
	// narrow takes the place of set in a layer that only narrows, if untrusted is keepIfStricter.
	// It stores as much of the value as makes the policy stricter, and reports whether it left anything out.
	narrow func(*Merged, Entry) (ignored bool)
	// builtinOnly is set for a key that only a built-in policy may use.
	builtinOnly bool
}

// A narrowing says what becomes of a key in a layer that only narrows, such as a .cordon.toml that is not trusted.
type narrowing uint8

const (
	// ignore drops the key, with a note. It is the zero value, so that a new key widens nothing by oversight.
	ignore narrowing = iota
	// keepIfStricter keeps a value only as far as it is stricter than what the lower layers say.
	keepIfStricter
	// keep is for a key that can only narrow. It needs no trust, so "cordon trust" does not list it.
	keep
)

// keys is the table of policy keys. Its order is that of the flags in the help, of the settings that "cordon trust"
// lists, and of the keys as they are applied within one layer.
var keys = []key{
	{name: keyExtends, value: policyName, untrusted: keep},
	{
		name: keyTier, value: tierName,
		flag:      Flag{Name: "tier", Usage: tierUsage(), Kind: Once, listedLast: true},
		untrusted: keepIfStricter, set: setTier, narrow: narrowTier,
	},

	{
		name: KeyRead, value: paths, grantable: true,
		flag: Flag{Name: "read", Usage: "let the command read `PATH`"},
		// The loader keeps what the rule takes away, which is the right to write there.
		untrusted: keepIfStricter,
	},
	{
		name: KeyWrite, value: paths, grantable: true,
		flag: Flag{Name: "write", Usage: "let the command read and write `PATH`"},
	},
	{name: KeyHide, value: paths, flag: Flag{Name: "hide", Usage: "hide `PATH` from the command"}, untrusted: keep},
	{name: KeyProtect, value: paths, untrusted: keep},
	{name: KeyPrune, value: paths},
	{name: KeyCache, value: paths},
	{
		name: KeySockets, value: paths, grantable: true,
		flag: Flag{Name: "socket", Usage: "let the command connect to the Unix socket at `PATH`"},
	},
	{name: KeyDevices, value: paths},

	// With a value, --env stands for env.set.
	{
		name: KeyPass, value: variableNames, grantable: true,
		flag: Flag{Name: "env", Usage: "pass a variable, or set it: `NAME[=VALUE]`"},
	},
	{name: KeySet, value: assignments, grantable: true},

	{
		name: KeyAllow, value: hosts, grantable: true,
		flag: Flag{Name: "net",
			Usage: "let the command reach `HOST[:PORT]`: a name, '*.NAME', an address, a range, or '*'"},
		set: func(m *Merged, e Entry) { m.Network.Allow = append(m.Network.Allow, e.host) },
	},
	{
		name: "net.deny", value: hosts, untrusted: keep,
		set: func(m *Merged, e Entry) { m.Network.Deny = append(m.Network.Deny, e.host) },
	},
	{
		name: KeyHostPorts, value: ports, grantable: true,
		flag: Flag{Name: "host-port", Usage: "let the command reach `PORT` on the host's loopback"},
		set:  func(m *Merged, e Entry) { m.Network.HostPorts = withPort(m.Network.HostPorts, e) },
	},
	{
		name: "net.publish", value: ports, grantable: true,
		flag: Flag{Name: "publish", Usage: "let the host reach the command's server at `PORT`, on loopback"},
		set:  func(m *Merged, e Entry) { m.Network.Publish = withPort(m.Network.Publish, e) },
	},
	// The loader still hides the file that an ignored credential is read from.
	{name: keyCredential, value: listOfTables},

	{
		name: keyTimeout, value: duration, grantable: true,
		flag: Flag{Name: "timeout", Usage: "end the command after `DURATION`, such as 30s or '2 min'",
			Kind: Latest},
		untrusted: keepIfStricter, set: setTimeout, narrow: narrowTimeout,
	},
	limitKey(policy.Memory, "end the command if it uses more memory than `SIZE`, such as 512m or '2 GiB'"),
	limitKey(policy.Pids, "end the command if it has more than `COUNT` processes and threads"),
	limitKey(policy.CPUs, "let the command use `COUNT` CPUs"),
	limitKey(policy.CPUTime, "end the command once its processes have computed for `DURATION`"),
	limitKey(policy.Disk, "end the command if what it writes takes up more than `SIZE`"),
	limitKey(policy.OpenFiles, "let each process have `COUNT` open files"),
	limitKey(policy.Output, "with --json, keep `SIZE` of stdout and of stderr"),

	// An untrusted file cannot change the next three keys. They are keepIfStricter only so that it gets no note for
	// repeating the present value.
	{
		name: "record.watch", value: watchLevel, untrusted: keepIfStricter,
		set:    func(m *Merged, e Entry) { m.Watch = e.watch },
		narrow: func(m *Merged, e Entry) bool { return e.watch != m.Watch },
	},
	{
		name: "record.log", value: logSwitch, untrusted: keepIfStricter,
		set:    func(m *Merged, e Entry) { m.Log = e.on },
		narrow: func(m *Merged, e Entry) bool { return e.on != m.Log },
	},
	{
		name: KeySession, value: sessionName,
		flag: Flag{Name: "session", Usage: "use the project's session `NAME`: another home, /tmp and loopback",
			Kind: Once},
		untrusted: keepIfStricter, set: setSessionName,
		narrow: func(m *Merged, e Entry) bool { return e.Value != m.SessionName },
	},

	switchKey(keyEphemeral,
		Flag{Name: "ephemeral", Usage: "use a session that is made for this run and destroyed after it"},
		func(m *Merged) bool { return m.Ephemeral },
		func(m *Merged, e Entry) { m.Ephemeral = e.on }),
	switchKey("session.per_conversation", Flag{},
		func(m *Merged) bool { return m.PerConversation },
		func(m *Merged, e Entry) { m.PerConversation = e.on }),
	switchKey("session.review",
		Flag{Name: "review", Usage: "run on a copy of the workspace, whose changes wait for cordon review"},
		func(m *Merged) bool { return m.Review },
		func(m *Merged, e Entry) { m.Review, m.ReviewOrigin = e.on, e.Origin }),

	{
		name: keyAsk, value: oneString("ask = true", parseTrueOrFalse),
		flag: Flag{Name: "ask", Usage: "on a terminal, offer to allow what a failed command was refused",
			Kind: Switch},
		untrusted: keepIfStricter, set: setAsk, narrow: narrowAsk,
	},

	// Each layer's commands.allow is a list of its own, and a command must be on all of them.
	{name: KeyAllowCommands, value: commandPatterns, untrusted: keep},
	{name: "commands.deny", value: commandPatterns, untrusted: keep, set: denyCommand},
	// Only the grant of an approval is ignored. Its command still needs approval.
	{name: keyApproval, value: listOfTables},

	{name: KeyEmptyWorkspace, value: trueOrFalse, untrusted: keep, builtinOnly: true},
	{
		name: "strict.no_ptrace", value: trueOrFalse, untrusted: keep, builtinOnly: true,
		set: func(m *Merged, e Entry) { m.NoPtrace = m.NoPtrace || e.on },
	},
	{
		name: "strict.tripwires", value: trueOrFalse, untrusted: keep, builtinOnly: true,
		set: func(m *Merged, e Entry) { m.Tripwires = m.Tripwires || e.on },
	},
}

// tierUsage returns the help of --tier. It names only the tiers of Linux, as no other system has a choice.
func tierUsage() string {
	var strongest, weaker []string
	for _, traits := range policy.Tiers {
		switch {
		case traits.System != policy.Linux:
		case traits.IsStrongest:
			strongest = append(strongest, string(traits.Name))
		default:
			weaker = append(weaker, string(traits.Name))
		}
	}
	return "require the `TIER` " + strings.Join(strongest, " or ") + ", or force " + strings.Join(weaker, " or ") +
		"; otherwise the best that works"
}

// switchKey returns the row of a key that is true or false, where true is the stricter.
// An untrusted file can switch it on, and never off.
func switchKey(name string, flag Flag, isOn func(*Merged) bool, set func(*Merged, Entry)) key {
	flag.Kind = Switch
	narrow := func(m *Merged, e Entry) bool {
		if !e.on {
			return isOn(m)
		}
		set(m, e)
		return false
	}
	value := trueOrFalse
	if !strings.HasPrefix(name, "session.") {
		value.example = lastPart(name) + " = true" // The usual example is about sessions.
	}
	return key{name: name, value: value, flag: flag, untrusted: keepIfStricter, set: set, narrow: narrow}
}

// limitKey returns the row of a resource's limit. An untrusted file can only lower it.
func limitKey(resource policy.Resource, usage string) key {
	return key{
		name: resource.Key(), value: amountOf(resource), grantable: true,
		flag:      Flag{Name: resource.Flag(), Usage: usage, Kind: Latest},
		untrusted: keepIfStricter,
		set:       func(m *Merged, e Entry) { m.Limits[resource] = e.limit },
		narrow: func(m *Merged, e Entry) (ignored bool) {
			m.Limits[resource], ignored = lowerLimit(m.Limits[resource], e.limit)
			return ignored
		},
	}
}

// keyNamed returns the row with this name, or nil if there is none.
func keyNamed(name string) *key {
	for i := range keys {
		if keys[i].name == name {
			return &keys[i]
		}
	}
	return nil
}

// userKeyNames lists the keys that a policy file may have.
func userKeyNames() []string {
	var names []string
	for i := range keys {
		if !keys[i].builtinOnly {
			names = append(names, keys[i].name)
		}
	}
	return names
}

// tableNames lists the [tables] that a policy file may have.
func tableNames() []string {
	var tables []string
	for _, name := range userKeyNames() {
		table, _, inTable := strings.Cut(name, ".")
		if inTable && !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	return tables
}

// lastPart returns a key's name without its table.
func lastPart(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
