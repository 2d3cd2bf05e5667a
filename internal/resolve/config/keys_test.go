package config

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"cordon/internal/base/policy"
)

// eachPlainKey runs a test on each key that a user sets with "key = value", and gives it a value that the key takes.
func eachPlainKey(t *testing.T, test func(t *testing.T, k *key, value string)) {
	t.Helper()
	for i := range keys {
		k := &keys[i]
		if k.builtinOnly || k.value.text == nil {
			continue
		}
		t.Run(k.name, func(t *testing.T) { test(t, k, sampleFor(t, k)) })
	}
}

// sampleFor returns a value that the key takes, and that is not its default.
func sampleFor(t *testing.T, k *key) string {
	t.Helper()
	defaults := merge(t)
	for _, value := range []string{"full", "light", "true", "false", "a.example", "3g", "77"} {
		doc := NewDocument("")
		if doc.Add(k.name, value, policy.Origin{}) != nil {
			continue
		}
		if k.set == nil || !reflect.DeepEqual(merge(t, &Layer{Document: doc}), defaults) {
			return value
		}
	}
	t.Fatalf("no sample value has an effect on %s; if its type is new, add one above", k.name)
	return ""
}

func TestEveryRowIsComplete(t *testing.T) {
	var flagNames []string
	for i := range keys {
		k := &keys[i]
		if keyNamed(k.name) != k {
			t.Errorf("%s has two rows", k.name)
		}
		if needsNarrow := k.set != nil && k.untrusted == keepIfStricter; needsNarrow != (k.narrow != nil) {
			t.Errorf("%s must have narrow if, and only if, it has set and is keepIfStricter", k.name)
		}
		if k.flag.Name == "" {
			continue
		}
		if slices.Contains(flagNames, k.flag.Name) {
			t.Errorf("--%s stands for two keys", k.flag.Name)
		}
		flagNames = append(flagNames, k.flag.Name)
		if k.value.isList != (k.flag.Kind == Repeated) {
			t.Errorf("--%s must be Repeated if, and only if, %s takes a list", k.flag.Name, k.name)
		}
		namesValue := strings.Contains(k.flag.Usage, "`")
		if k.flag.Usage == "" || namesValue == (k.flag.Kind == Switch) {
			t.Errorf("--%s needs help, which names its value in backquotes unless it is a switch", k.flag.Name)
		}
	}
	if len(AllFlags()) != len(flagNames) {
		t.Errorf("AllFlags has %d flags, and the table %d", len(AllFlags()), len(flagNames))
	}
}

func TestEveryKeyParsesAndKnowsItsLine(t *testing.T) {
	eachPlainKey(t, func(t *testing.T, k *key, value string) {
		entries := layerOf(t, "\n"+k.name+" = '"+value+"'", false).Entries(k.name)
		if len(entries) != 1 || entries[0].Origin != policy.FileOrigin("p.toml", 2, k.name) {
			t.Errorf("got %+v", entries)
		}
	})
}

func TestEveryKeyRefusesBadValuesWithAHint(t *testing.T) {
	eachPlainKey(t, func(t *testing.T, k *key, _ string) {
		for _, bad := range []string{`""`, `"a\u0000"`, "1979-05-27", "[[1]]", "{ a = 1 }"} {
			_, err := Parse("p.toml", k.name+" = "+bad)
			if mistake := asMistake(t, err); mistake.Origin.Line != 1 || mistake.Hint == "" {
				t.Errorf("%s: got %+v", bad, mistake)
			}
		}
	})
}

func TestEveryFlagMeansWhatItsKeyMeans(t *testing.T) {
	eachPlainKey(t, func(t *testing.T, k *key, value string) {
		if k.flag.Name == "" {
			return
		}
		var flags Flags
		flags.Set(k.name, value)
		doc, err := flags.document()
		check(t, err)
		if want := layerOf(t, k.name+" = '"+value+"'", false).Values(); !reflect.DeepEqual(doc.Values(), want) {
			t.Fatalf("the flag gives %v, and the file %v", doc.Values(), want)
		}
		if origin := doc.entries[k.name][0].Origin; origin != policy.FlagOrigin(k.flag.Name, k.name) {
			t.Errorf("its origin is %+v", origin)
		}
	})
}

func TestEveryKeyNeedsTrustAsItsRowSays(t *testing.T) {
	eachPlainKey(t, func(t *testing.T, k *key, value string) {
		text := k.name + " = '" + value + "'"
		untrusted := layerOf(t, text, true)
		got := merge(t, untrusted)
		wasIgnored := slices.Contains(untrusted.ignoredKeys(), k.name)

		// Each sample is either applied in full, or leaves the defaults alone and earns a note.
		want := merge(t, layerOf(t, text, false))
		if wasIgnored {
			want = merge(t)
		}
		// A limit that is lowered keeps the default's "auto" as well. TestNarrowingALimit covers that.
		if _, isLimit := policy.ResourceOf(k.name); !isLimit && !reflect.DeepEqual(got, want) {
			t.Errorf("ignored is %t, but the result is %+v", wasIgnored, got.Spec)
		}
		if k.untrusted == ignore && (!wasIgnored || untrusted.Entries(k.name) != nil) {
			t.Error("an untrusted file can use it")
		}
		if k.untrusted == keep && wasIgnored {
			t.Error("an untrusted file cannot use it")
		}
		isListed := len(Chain{{Document: untrusted.Document}}.needingTrust()) > 0
		if isListed != (k.untrusted != keep) {
			t.Errorf("cordon trust lists it: %t", isListed)
		}
	})
}

// The test above takes each row at its word. This one names the keys for which a wrong row would let a command out.
func TestAnUntrustedFileCannotUseAKeyThatWidens(t *testing.T) {
	for _, name := range []string{
		KeyWrite, KeyCache, KeySockets, KeyDevices, KeyPass, KeySet, KeyAllow, KeyHostPorts, "net.publish",
		keyCredential, keyApproval,
	} {
		if keyNamed(name).untrusted != ignore {
			t.Errorf("an untrusted file can use %s", name)
		}
	}
}

func TestUsersCannotWriteBuiltinKeys(t *testing.T) {
	for _, k := range keys {
		if _, err := Parse("p.toml", k.name+" = true"); k.builtinOnly && err == nil {
			t.Errorf("%s was accepted", k.name)
		}
	}
}

func TestOneRowIsEnoughForANewKey(t *testing.T) {
	original := keys
	t.Cleanup(func() { keys = original })
	keys = append(slices.Clone(keys), switchKey("debug.refuse", Flag{Name: "refuse-debug", Usage: "refuse it"},
		func(m *Merged) bool { return m.NoPtrace },
		func(m *Merged, e Entry) { m.NoPtrace = e.on }))

	var flags Flags
	flags.Set("debug.refuse", "true")
	fromFlag, err := flags.document()
	check(t, err)
	if !merge(t, &Layer{Document: fromFlag}, layerOf(t, "[debug]\nrefuse = false", true)).NoPtrace {
		t.Error("the flag did not set it, or an untrusted file switched it off")
	}
	for text, want := range map[string]string{
		"[debug]\nrefuze = true": `did you mean "refuse"?`,
		"[debug]\nrefuse = 1.5":  "write refuse = true",
	} {
		if _, err := Parse("p.toml", text); asMistake(t, err).Hint != want {
			t.Errorf("%q has the hint %q, want %q", text, asMistake(t, err).Hint, want)
		}
	}
}

func TestGrantsAreSpeltAsFlagsAndAsTOML(t *testing.T) {
	view := &policy.View{Spec: policy.Spec{Home: "/h", Workspace: "/h/p", Dir: "/h/p/sub"}}
	for _, c := range []struct {
		key               policy.GrantKey
		value, flag, toml string
		exact             bool
	}{
		{policy.GrantRead, "/h/my data", "--read ~/'my data'", `"~/my data"`, true},
		{policy.GrantWrite, "/h/p/sub/-x", "--write ./-x", `"sub/-x"`, true},
		{policy.GrantSocket, "/run/$a", "--socket '/run/$a'", `"/run/$$a"`, true},
		{policy.GrantHide, "/a*", "", `"/a*"`, false},
		{policy.GrantDevice, "/dev/kvm", "", `"/dev/kvm"`, true},
		{policy.GrantHostPort, "5432", "--host-port 5432", "5432", true},
		{policy.GrantNet, "a.example", "--net a.example", `"a.example"`, true},
		{policy.GrantEnv, "CI", "--env CI", `"CI"`, true},
		{policy.GrantTimeout, "2m", "--timeout 2m", `"2m"`, true},
	} {
		grant := policy.Grant{Key: c.key, Value: c.value}
		toml, exact := TOMLFor(grant, view)
		if flag := FlagFor(grant, view); flag != c.flag || toml != c.toml || exact != c.exact {
			t.Errorf("%v: got %q, %q, %t", grant, flag, toml, exact)
		}
	}
}
