#!/bin/sh
# Builds cordon from this checkout and installs it in $PREFIX/bin.
set -eu

fail() {
	printf 'install.sh: %s\n' "$1" >&2
	exit 1
}

has_full_tier() { "$bin/cordon" --quiet --tier full true 2> /dev/null; }

# sudo runs only after a yes that is typed on a terminal.
offer_profile() {
	profile=$("$bin/cordon" doctor --apparmor-profile)
	file=/etc/apparmor.d/$(printf '%s\n' "$profile" | sed -n 's/^profile \([a-z0-9-]*\) .*/\1/p')
	quoted=$(printf '%s/cordon\n' "$bin" | sed "s/'/'\\\\''/g")
	cat <<- END
		AppArmor withholds user namespaces here, so commands run in the reduced tier. This gives cordon the full one:
		  '$quoted' doctor --apparmor-profile | sudo tee $file > /dev/null && sudo apparmor_parser -r $file
		Any program that can replace that binary gets user namespaces too; see docs/doctor.md.
	END
	[ -t 0 ] && [ -t 1 ] || return 0
	printf 'run it now? [y/N] '
	read -r answer || answer=
	case $answer in
	[yY] | [yY][eE][sS]) ;;
	*) return 0 ;;
	esac
	if printf '%s\n' "$profile" | sudo tee "$file" > /dev/null && sudo apparmor_parser -r "$file" && has_full_tier; then
		echo 'commands now run in the full tier'
	else
		echo 'that did not give the full tier; commands run in the reduced one, and cordon doctor says why'
	fi
}

[ $# -eq 0 ] || fail "it takes no arguments; choose the place with PREFIX=DIR (default: ~/.local)"
system=$(uname -s)
[ "$system" = Linux ] || [ "$system" = Darwin ] || fail "cordon runs only on Linux and macOS"
command -v go > /dev/null || fail "building cordon needs Go 1.26 or later on PATH"

prefix=${PREFIX:-$HOME/.local}
case $prefix in
\~ | \~/*) prefix=$HOME${prefix#\~} ;;
/*) ;;
*) prefix=$PWD/$prefix ;;
esac
bin=${prefix%/}/bin
{ mkdir -p "$bin" && [ -w "$bin" ]; } 2> /dev/null || fail "cannot write to $bin; choose another place with PREFIX=DIR"

CDPATH='' cd -- "$(dirname -- "$0")"
version=$(git describe --tags --always --dirty 2> /dev/null) || version=unknown

# Build beside the old binary and rename over it, so that running commands go on.
new=$(mktemp -d "$bin/.cordon.XXXXXX")
trap 'rm -rf "$new"' EXIT
trap 'exit 1' HUP INT TERM
CGO_ENABLED=0 go build -buildvcs=false -trimpath -ldflags "-s -w -X main.version=$version" -o "$new/built" ./cmd/cordon
# The linker leaves its output cached in small pages. A copy starts faster.
cat "$new/built" > "$new/cordon"
chmod 755 "$new/cordon"
mv -f "$new/cordon" "$bin/cordon"
ln -sf cordon "$bin/cordon-shell"
printf 'installed %s in %s\n' "$("$bin/cordon" version)" "$bin"

case :$PATH: in
*:"$bin":*) ;;
*) printf 'add %s to your PATH\n' "$bin" ;;
esac
"$bin/cordon" --quiet true || fail "cordon is installed, but cannot confine a command on this machine; cordon doctor says why"
if [ "$system" = Darwin ]; then
	echo 'the macOS tier has not yet been run on a Mac by its authors; run cordon doctor to test it on this one'
elif [ "$(id -u)" = 0 ] && grep -qsx 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns; then
	offer_profile # root is exempt, but installs for others
elif ! has_full_tier; then
	case $("$bin/cordon" doctor --json) in
	*'"cause":"apparmor"'*) offer_profile ;;
	*) echo 'commands run in the reduced tier here; cordon doctor says what that lacks, and how to get the full one' ;;
	esac
fi
echo 'next, in a project: cordon explain'
