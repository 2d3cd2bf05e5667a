package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"cordon/internal/explain/logview"
	"cordon/internal/resolve/config"
)

// A onceValue is the value of a flag that may be given only once, and not as an empty string.
// To take --policy "$UNSET" for no flag at all would run the command with less confinement than was meant.
type onceValue string

func (v *onceValue) String() string { return string(*v) }
func (v *onceValue) Type() string   { return "string" }

func (v *onceValue) Set(value string) error {
	switch {
	case value == "":
		return errors.New("the value is empty")
	case *v != "" && string(*v) != value:
		return errors.New("the flag was already given")
	}
	*v = onceValue(value)
	return nil
}

// A keyFlag is the pflag.Value of a flag that stands for a policy key.
type keyFlag struct {
	config.Flag
	values *config.Flags
}

func (f *keyFlag) String() string { return strings.Join(f.values.Get(f.Key), ",") }

// Type returns pflag's name for such a flag, which decides how it is shown in the help and completed in a shell.
func (f *keyFlag) Type() string {
	switch f.Kind {
	case config.Repeated:
		return "stringArray"
	case config.Switch:
		return "bool"
	default:
		return "string"
	}
}

func (f *keyFlag) Set(text string) error {
	switch f.Kind {
	case config.Repeated:
		f.values.Set(f.Key, append(f.values.Get(f.Key), text)...)
		return nil
	case config.Switch:
		return f.setSwitch(text)
	case config.Once:
		return f.setOne(onceValue(f.String()), text)
	default:
		return f.setOne("", text)
	}
}

// setOne stores the value of a flag that takes one. It refuses a value that differs from earlier, unless that is empty.
func (f *keyFlag) setOne(earlier onceValue, text string) error {
	if err := earlier.Set(text); err != nil {
		return err
	}
	f.values.Set(f.Key, text)
	return nil
}

// setSwitch takes --flag=false for a flag that was not given, so it does not undo what a policy file has switched on.
func (f *keyFlag) setSwitch(text string) error {
	isOn, err := strconv.ParseBool(text)
	if isOn {
		f.values.Set(f.Key, "true")
	} else {
		f.values.Set(f.Key)
	}
	return err
}

// labels holds the values of --label.
type labels map[string]string

func (l *labels) String() string { return logview.Labels(*l) }
func (l *labels) Type() string   { return "string" }

func (l *labels) Set(pair string) error {
	const maxLabels, maxBytes = 32, 1024
	key, value, ok := strings.Cut(pair, "=")
	if !ok || key == "" {
		return errors.New("write KEY=VALUE, as in agent=claude")
	}
	if len(pair) > maxBytes || len(*l) == maxLabels {
		return fmt.Errorf("a run takes at most %d labels of %d bytes", maxLabels, maxBytes)
	}
	if *l == nil {
		*l = labels{}
	}
	(*l)[key] = value
	return nil
}
