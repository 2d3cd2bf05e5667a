package policy

import (
	"testing"

	"cordon/policies"
)

func TestOriginsPrintAndClassify(t *testing.T) {
	builtin := func(file string) Origin { return BuiltinOrigin(policies.Entry{File: file, Key: "fs.hide", Line: 8}) }
	type answers struct{ builtin, defaultPolicy, file, flag, hideFlag, users bool }
	for _, c := range []struct {
		origin Origin
		text   string
		want   answers
	}{
		{builtin("default.toml"), "fs.hide, built-in default.toml:8", answers{builtin: true, defaultPolicy: true}},
		{builtin("strict.toml"), "fs.hide, built-in strict.toml:8", answers{builtin: true}},
		{FileOrigin("p.toml", 2, "fs.hide"), "fs.hide, p.toml:2", answers{file: true, users: true}},
		{FlagOrigin("hide", "fs.hide"), "--hide", answers{flag: true, hideFlag: true, users: true}},
		{FlagOrigin("read", "fs.read"), "--read", answers{flag: true, users: true}},
		{Origin{Source: "the workspace"}, "the workspace", answers{}},
		// A file's name does not make it a flag or a built-in file.
		{FileOrigin("--hide", 0, ""), "--hide", answers{file: true, users: true}},
		{FileOrigin("built-in default.toml", 1, ""), "built-in default.toml:1", answers{file: true, users: true}},
	} {
		o := c.origin
		got := answers{o.IsBuiltin(), o.IsDefaultPolicy(), o.IsFile(), o.IsFlag(), o.IsFlagFor(GrantHide), o.IsUsers()}
		if o.String() != c.text || got != c.want || o.IsZero() {
			t.Errorf("got %q with %+v, want %q with %+v", o, got, c.text, c.want)
		}
	}
}
