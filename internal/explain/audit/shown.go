package audit

import (
	"path/filepath"
	"slices"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/mask"
	"cordon/internal/base/policy"
)

// shownSettings returns the values in secret files that the user has revealed or granted. A command can put one into
// anything that is logged, such as the name of a file or of a host.
func shownSettings(spec *policy.Spec) (variables []policy.Variable) {
	const maxSettings = 1000
	var settings []mask.Setting
	for _, path := range spec.Revealed {
		settings = append(settings, settingsIn(path)...)
	}
	for _, rule := range spec.Rules {
		switch {
		case rule.Masking != nil && len(rule.Masking.Options.Revealed) > 0:
			isOther := func(s mask.Setting) bool { return !slices.Contains(rule.Masking.Options.Revealed, s.Key) }
			settings = append(settings, slices.DeleteFunc(mask.Settings(rule.Masking.Format, rule.Content), isOther)...)
		case !rule.IsDir && rule.Access.ShowsHost() && rule.Origin.IsUsers():
			settings = append(settings, settingsIn(rule.Path)...)
		}
	}
	for _, s := range settings[:min(len(settings), maxSettings)] {
		// A masked copy would have hidden the value, so it is a secret whatever its key is called.
		variables = append(variables, policy.Variable{Name: "SECRET", Value: s.Value})
	}
	return variables
}

func settingsIn(path string) []mask.Setting {
	kind, isSecret := mask.Recognize(filepath.Base(path))
	if !isSecret || !kind.Format.HasKeys() {
		return nil
	}
	file, _ := hostfs.ReadExactly(path, mask.MaxSize) // What cordon cannot read, the command cannot either.
	return mask.Settings(kind.Format, file.Text)
}
