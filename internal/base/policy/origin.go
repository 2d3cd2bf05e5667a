package policy

import (
	"strconv"

	"cordon/policies"
)

// An Origin says where a setting comes from. Decisions use its methods, and never its text.
type Origin struct {
	Kind OriginKind
	// Source is for people. It is a file's name, a flag, or a phrase for something that cordon does itself.
	Source string
	// Line is 0 if the source has no lines, or if the file as a whole is meant.
	Line int
	// Key is the key in the file, or the key that the flag stands for. It may be empty.
	Key string
}

// An OriginKind says who wrote a setting.
type OriginKind uint8

// The kinds of origin.
const (
	FromCordon        OriginKind = iota // cordon's own code made the setting, as it does for the workspace.
	FromDefaultPolicy                   // The setting is in the built-in default.toml.
	FromBuiltinFile                     // The setting is in another file of package policies.
	FromFile                            // The setting is in a user's or a project's policy file.
	FromFlag                            // The setting is a flag's value.
	FromGrant                           // The setting is a grant that the user has stored with "cordon allow".
)

// BuiltinSource starts the Source of a built-in file.
const BuiltinSource = "built-in "

// DefaultPolicyFile is the built-in policy that every other one extends.
const DefaultPolicyFile = "default.toml"

// BuiltinOrigin returns the origin of an entry in one of the built-in files.
func BuiltinOrigin(e policies.Entry) Origin {
	origin := BuiltinFileOrigin(e.File)
	origin.Line, origin.Key = e.Line, e.Key
	return origin
}

// BuiltinFileOrigin returns the origin that stands for a whole built-in file, such as "agents/claude.toml".
func BuiltinFileOrigin(file string) Origin {
	if file == DefaultPolicyFile {
		return Origin{Kind: FromDefaultPolicy, Source: BuiltinSource + DefaultPolicyFile}
	}
	return Origin{Kind: FromBuiltinFile, Source: BuiltinSource + file}
}

// FileOrigin returns the origin of a line in a policy file. The name is as the user would write it.
func FileOrigin(name string, line int, key string) Origin {
	return Origin{Kind: FromFile, Source: name, Line: line, Key: key}
}

// FlagOrigin returns the origin of a flag's value. The name has no dashes, and key is empty if the flag has none.
func FlagOrigin(name, key string) Origin {
	return Origin{Kind: FromFlag, Source: "--" + name, Key: key}
}

// String returns the key and the place, as in "fs.read, .cordon.toml:3". For a flag it returns only the flag.
func (o Origin) String() string {
	if o.Key == "" || o.IsFlag() {
		return o.Place()
	}
	return o.Key + ", " + o.Place()
}

// Place returns the source and the line, as in ".cordon.toml:3".
func (o Origin) Place() string {
	if o.Line == 0 {
		return o.Source
	}
	return o.Source + ":" + strconv.Itoa(o.Line)
}

// IsZero reports whether there is no origin at all, as for a setting that nobody has made.
func (o Origin) IsZero() bool { return o == Origin{} }

// IsBuiltin reports whether the setting is from any of the built-in files.
func (o Origin) IsBuiltin() bool { return o.Kind == FromDefaultPolicy || o.Kind == FromBuiltinFile }

// IsDefaultPolicy reports whether the setting is from the built-in default.toml, so that nobody has chosen it.
func (o Origin) IsDefaultPolicy() bool { return o.Kind == FromDefaultPolicy }

// IsFile reports whether the setting is from a policy file that is not built in.
func (o Origin) IsFile() bool { return o.Kind == FromFile }

// IsFlag reports whether the setting is from a flag.
func (o Origin) IsFlag() bool { return o.Kind == FromFlag }

// IsFlagFor reports whether the setting is from the flag that stands for key, as --hide does for [GrantHide].
func (o Origin) IsFlagFor(key GrantKey) bool { return o.IsFlag() && o.Key == string(key) }

// IsGrant reports whether the setting is a stored grant.
func (o Origin) IsGrant() bool { return o.Kind == FromGrant }

// IsUsers reports whether the user chose the setting, in a policy file, as a flag or as a stored grant.
func (o Origin) IsUsers() bool { return o.IsFile() || o.IsFlag() || o.IsGrant() }
