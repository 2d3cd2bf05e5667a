package loader

import (
	"cmp"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
	"cordon/internal/base/secret"
	"cordon/internal/resolve/config"
	"cordon/policies"
)

// offerToolchainSettings gives the command the toolchains' files of settings that seem to hold no secret. It gets a
// copy of the very text that was checked.
func (r *resolver) offerToolchainSettings() {
	for at, e := range r.FindBuiltin(r.Builtin.Toolchain.Settings) {
		if at.Err != nil {
			continue
		}
		text, err := hostfs.Read(at.Path, config.MaxFileSize)
		if err == nil && !secret.InSettings(text) {
			r.OfferText(at, text, policy.BuiltinOrigin(e))
		}
	}
}

// commandsPath returns the directories in the command's PATH.
func (r *resolver) commandsPath() []string {
	path, _ := r.Spec.Getenv("PATH")
	return filepath.SplitList(path)
}

// offerToolchainsOnPath shows the directories on the command's PATH, and the toolchain around each.
func (r *resolver) offerToolchainsOnPath() {
	for _, dir := range r.commandsPath() {
		if !filepath.IsAbs(dir) {
			continue
		}
		at := r.Resolve(dir)
		if !at.Is(unix.S_IFDIR) || r.IsSystemDir(at.Path) {
			continue
		}
		if r.isShownOnlyIfOffered(at) {
			r.shownByPath = append(r.shownByPath, at.Path)
		}
		r.Offer(at, policy.Origin{Source: "a folder on PATH"})

		prefix := r.Resolve(filepath.Dir(at.Path))
		prefix.Links = at.Links // If one of those was planted, this grant has to be dropped too.
		if filepath.Base(at.Path) == "bin" && r.isToolchain(prefix.Path) {
			if r.isShownOnlyIfOffered(prefix) {
				r.shownAsToolchain = append(r.shownAsToolchain, prefix.Path)
			}
			r.Offer(prefix, policy.Origin{Source: "the toolchain behind a folder on PATH"})
		}
	}
}

func (r *resolver) isShownOnlyIfOffered(dir hostfs.Location) bool {
	return r.IsGrantable(dir) && !r.Candidates.MayBeShown(dir.Path)
}

// isToolchain reports whether dir holds one toolchain and nothing else. A project does not, and neither does a
// directory such as ~/.local or ~/.cargo, of which the built-in files grant or hide only parts.
func (r *resolver) isToolchain(dir string) bool {
	overlaps := func(known string) bool { return hostfs.Within(known, dir) || hostfs.Within(dir, known) }
	if r.IsSystemDir(dir) || r.IsProject(dir) || slices.ContainsFunc(r.ToolPaths, overlaps) {
		return false
	}
	for _, e := range r.Builtin.Toolchain.Markers {
		for _, marker := range r.FindIn(dir, e.Value) {
			// A marker in a project inside dir may have been planted, in order to get all of dir shown.
			if marker.Err == nil && !hostfs.Within(r.ExposedTree(marker.Path), dir) {
				return true
			}
		}
	}
	return false
}

// addToolSettings gives each program on the command's PATH the setting that it needs in order to work in the sandbox.
func (r *resolver) addToolSettings() {
	path := r.commandsPath()
	for _, tool := range r.Builtin.ToolSettings {
		hasTool := func(dir string) bool { return r.Lstat(hostfs.Join(dir, tool.Name)).Err == nil }
		if slices.ContainsFunc(path, hasTool) {
			r.addToolSetting(tool)
		}
	}
}

func (r *resolver) addToolSetting(tool policies.ToolSetting) {
	name := tool.Variable.Value
	usersValue, _ := r.Spec.Getenv(name)
	value, origin := r.FirstBuiltin(tool.Values)
	r.SetDefaultVariable(policy.Variable{Name: name, Value: value, Origin: origin})

	if file, origin := r.FirstBuiltin(tool.Files); filepath.IsAbs(file) {
		r.OfferText(r.Resolve(file), tool.Key.Value+cmp.Or(usersValue, value)+"\n", origin)
	}
}
