package allow

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"cordon/internal/base/hostfs"
	"cordon/internal/base/policy"
)

// startupNames are the files that shells run when they start or end, and the usual ones that those files source.
const startupNames = ".profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases " +
	".zshenv .zprofile .zshrc .zlogin .zlogout .kshrc .mkshrc .shrc .cshrc .tcshrc .login .xonshrc " +
	".xprofile .xsessionrc .pam_environment .aliases .exports .extra .oh-my-zsh/custom"

// startupDirs are the directories in ~/.config that hold such files.
const startupDirs = "fish zsh bash nushell elvish xonsh powershell environment.d"

// dangerOfStartupFiles is for a grant that opens a shell's start-up file, in which people export their tokens.
func dangerOfStartupFiles(g policy.Grant, spec *policy.Spec, environ []string) string {
	opensFiles := g.Key == policy.GrantRead || g.Key == policy.GrantWrite
	if !opensFiles || !hasStartupName(g.Value) && !overlapsStartupFile(g.Value, spec.Home, environ) {
		return ""
	}
	name := shorten(g.Value, spec)
	if g.Key == policy.GrantWrite {
		return name + " has what your shell runs when it starts, " + leavesWalls
	}
	return name + " has what your shell runs when it starts; every command, and any agent's model, " +
		"can then read and send on any token that is exported there"
}

// hasStartupName also knows a copy or a part by its name, as in ~/backup/.zshrc, ~/.zshrc.local or ~/.bashrc.d/work.
func hasStartupName(path string) bool {
	return slices.ContainsFunc(strings.Fields(startupNames), func(name string) bool {
		return slices.ContainsFunc([]string{"/", ".", "_", "-"}, func(next string) bool {
			return strings.Contains(path+"/", "/"+name+next)
		})
	})
}

// overlapsStartupFile reports whether a start-up file really lies at, above or beneath path. Many people's are
// symlinks into a directory of dotfiles, where they have other names.
func overlapsStartupFile(path, home string, environ []string) bool {
	var places []string
	for name := range strings.FieldsSeq(startupNames) {
		places = append(places, filepath.Join(home, name), filepath.Join(getenv(environ, "ZDOTDIR"), name))
	}
	config := cmp.Or(getenv(environ, "XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	for name := range strings.FieldsSeq(startupDirs) {
		places = append(places, filepath.Join(config, name))
	}
	places = append(places, filepath.Join(config, "fish/config.fish"))
	places = append(places, getenv(environ, "BASH_ENV"), getenv(environ, "ENV"))
	return slices.ContainsFunc(places, func(place string) bool {
		if !filepath.IsAbs(place) || !hostfs.Exists(place) {
			return false
		}
		place = hostfs.RealPath(place)
		return hostfs.Within(path, place) || hostfs.Within(place, path)
	})
}
