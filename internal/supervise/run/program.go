package run

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// programs lists the paths at which execvp would look for name.
func programs(spec *policy.View, name string) []string {
	if name == "" || strings.Contains(name, "/") {
		return []string{name}
	}
	search, ok := spec.Getenv("PATH")
	if !ok {
		search = "/usr/local/bin:/usr/bin:/bin"
	}
	var paths []string
	for dir := range strings.SplitSeq(search, string(filepath.ListSeparator)) {
		if dir == "" {
			dir = "."
		}
		paths = append(paths, dir+"/"+name)
	}
	return paths
}

// lookUp finds the program name on the host. It returns the first copy that the
// command can see, as it is named; failing that, where the first one is out of its sight.
func lookUp(spec *policy.View, name string) (path string, visible bool) {
	for _, candidate := range programs(spec, name) {
		if !filepath.IsAbs(candidate) && !spec.HasMounts && unix.Access(spec.Dir+"/"+candidate, unix.F_OK) != nil {
			candidate = hostfs.Absolute(spec.UsualPath(spec.Dir), candidate)
		}
		if info, err := os.Stat(candidate); err != nil || !info.Mode().IsRegular() {
			continue
		}
		end, rule := spec.Explain(candidate)
		if rule.Access.ShowsHost() {
			return filepath.Clean(hostfs.Absolute(spec.Dir, candidate)), true
		}
		if path == "" {
			path = end
		}
	}
	return path, false
}

// Shell returns the shell for a script: bash if the command can see one, else sh.
func Shell(spec *policy.Spec) string {
	if _, visible := lookUp(policy.NewView(spec), "bash"); visible {
		return "bash"
	}
	return "/bin/sh"
}

func environment(spec *policy.View) (pairs []string) {
	for _, v := range spec.Env {
		pairs = append(pairs, v.Name+"="+v.Value)
	}
	return pairs
}
