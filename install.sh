#!/bin/sh
# Installs, upgrades or removes cordon. See docs/install.md.
set -eu
umask 022 # the prefix may be shared

usage() {
	cat <<- 'END'
		usage: install.sh                  build the checkout that this script is in
		       install.sh --from GIT-URL   build a repository; GIT-URL#NAME picks a tag or a branch
		       install.sh --from ARCHIVE   take a release's .tar.gz, checked against the checksums.txt beside it
		                  [--sha256 SUM]   or against this sum
		       install.sh --uninstall      remove what it has installed
		                  [--force]        even if an agent's settings still name it
		It installs in ~/.local, or in $PREFIX.
	END
}

fail() {
	printf 'install.sh: %s\n' "$1" >&2
	exit 1
}

quoted() { printf "'%s'" "$(printf '%s\n' "$1" | sed "s/'/'\\\\''/g")"; }

# build, clone and unpack each leave built and cordon.1 in $work.

build() (
	[ -d "$1/cmd/cordon" ] || fail "$2"
	command -v go > /dev/null || fail "building cordon needs Go 1.26 or later on PATH"
	CDPATH='' cd -- "$1"
	version=unknown commit=unknown
	if [ -e .git ]; then # or git would describe a repository above
		version=$(git describe --tags --always --dirty 2> /dev/null) || version=unknown
		commit=$(git rev-parse HEAD 2> /dev/null) || commit=unknown
	fi
	CGO_ENABLED=0 go build -buildvcs=false -trimpath -ldflags "-s -w -X main.version=$version -X main.commit=$commit" -o "$work/built" ./cmd/cordon
	cp packaging/cordon.1 "$work/cordon.1"
)

clone() {
	command -v git > /dev/null || fail "--from GIT-URL needs git on PATH"
	case $1 in
	*\#*) git -c advice.detachedHead=false clone --quiet --branch "${1##*\#}" -- "${1%\#*}" "$work/source" ;;
	*) git clone --quiet -- "$1" "$work/source" ;;
	esac || fail "cannot clone $1; an archive's name ends in .tar.gz"
	build "$work/source" "$1 does not hold cordon"
}

digest() {
	if command -v sha256sum > /dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

unpack() {
	[ -f "$1" ] || fail "there is no file $1; download the archive and its checksums.txt first"
	sums=$(dirname -- "$1")/checksums.txt
	if [ -z "$sum" ]; then
		[ -f "$sums" ] || fail "there is no $sums to check the archive against; put it there, or give --sha256 SUM"
		sum=$(name=$(basename -- "$1") awk '$2 == ENVIRON["name"] || $2 == "*" ENVIRON["name"] { print $1; exit }' < "$sums")
		[ -n "$sum" ] || fail "$sums does not list $(basename -- "$1")"
	fi
	cat -- "$1" > "$work/archive" # a copy cannot change after the check
	[ "$(digest < "$work/archive")" = "$(printf %s "$sum" | tr A-F a-f)" ] || fail "$1 does not match its checksum; nothing was installed"
	{ tar -xzOf "$work/archive" cordon > "$work/built" && tar -xzOf "$work/archive" packaging/cordon.1 > "$work/cordon.1"; } || fail "$1 is not a release of cordon"
}

# The binary is renamed over the old one, so that running commands go on and none finds half of it.
put_in_place() {
	cat "$work/built" > "$work/cordon" # the linker's output is cached in small pages, and a copy starts faster
	chmod 755 "$work/cordon"
	installed=$("$work/cordon" version 2> /dev/null) || fail "that cordon does not run on this machine ($system $(uname -m)); nothing was installed"
	for name in cordon cordon-shell; do
		[ ! -d "$bin/$name" ] || fail "$bin/$name is a folder; nothing was installed"
	done
	mv -f "$work/cordon" "$bin/cordon"
	[ "$(readlink "$bin/cordon-shell")" = cordon ] || ln -sfn cordon "$bin/cordon-shell"
	{
		share "$manual" cat "$work/cordon.1" && share "$for_bash" "$bin/cordon" completion bash &&
			share "$for_zsh" "$bin/cordon" completion zsh && share "$for_fish" "$bin/cordon" completion fish
	} 2> /dev/null || printf 'cannot write the manual and the completions in %s/share\n' "$prefix"
	printf 'installed %s in %s\n' "$installed" "$bin"
}

# share FILE COMMAND... makes the command's output that file.
share() {
	file=$1
	shift
	mkdir -p "${file%/*}" && "$@" > "$work/shared" && mv -f "$work/shared" "$file"
}

has_full_tier() { "$bin/cordon" --quiet --tier full true 2> /dev/null; }

profile_file() { "$bin/cordon" doctor --apparmor-profile | sed -n 's,^profile \([a-z0-9-]*\) .*,/etc/apparmor.d/\1,p'; }

# sudo runs only after a yes that is typed on a terminal.
offer_profile() {
	file=$(profile_file)
	cat <<- END
		AppArmor withholds user namespaces here, so commands run in the reduced tier. This gives cordon the full one:
		  $(quoted "$bin/cordon") doctor --apparmor-profile | sudo tee $file > /dev/null && sudo apparmor_parser -r $file
		Any program that can replace that binary gets user namespaces too; see docs/doctor.md.
	END
	[ -t 0 ] && [ -t 1 ] || return 0
	printf 'run it now? [y/N] '
	read -r answer || answer=
	case $answer in
	[yY] | [yY][eE][sS]) ;;
	*) return 0 ;;
	esac
	if "$bin/cordon" doctor --apparmor-profile | sudo tee "$file" > /dev/null && sudo apparmor_parser -r "$file" && has_full_tier; then
		echo 'commands now run in the full tier'
	else
		echo 'that did not give the full tier; commands run in the reduced one, and cordon doctor says why'
	fi
}

examine() {
	if [ "$system" = Darwin ]; then
		:
	elif [ "$(id -u)" = 0 ] && grep -qsx 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns; then
		offer_profile # root is exempt, but installs for others
	elif ! has_full_tier; then
		case $("$bin/cordon" doctor --json) in
		*'"cause":"apparmor"'*) offer_profile ;;
		esac
	fi
	printf '\n$ cordon doctor\n'
	"$bin/cordon" doctor || fail "cordon is installed, but cordon doctor has found the fault above"
	echo
	case :$PATH: in
	*:"$bin":*) ;;
	*) printf 'add %s to your PATH\n' "$bin" ;;
	esac
	echo 'next, in a project: cordon explain'
}

uninstall() {
	[ -f "$bin/cordon" ] || fail "there is no cordon in $bin; name its place with PREFIX=DIR"
	state=${XDG_STATE_HOME:-$HOME/.local/state}/cordon
	# An agent whose hook cannot find cordon refuses every command.
	for receipt in "$state"/agents/*/*.json; do
		agent=$(basename -- "${receipt%/*}")
		settings=$(sed -n 's/.*"settings": *"\([^"]*\)".*/\1/p' "$receipt" 2> /dev/null) || settings=
		[ ! -e "$settings" ] || $force ||
			fail "$settings still names a cordon; first run cordon agent remove $agent (with --project for a project's), or add --force if that is another one"
	done
	file=$(profile_file)
	rm -f "$bin/cordon" "$bin/cordon-shell" "$manual" "$for_bash" "$for_zsh" "$for_fish"
	printf 'removed cordon from %s\n' "$bin"
	[ ! -e "$state" ] || printf 'the log, the sessions and any changes under review are still in %s\n' "$state"
	[ ! -f "$file" ] || printf 'its AppArmor profile would serve any program at that path; remove it: sudo apparmor_parser -R %s && sudo rm %s\n' "$file" "$file"
}

from='' sum='' removes=false force=false
while [ $# -gt 0 ]; do
	case $1 in
	--from=* | --sha256=*)
		flag=$1
		shift
		set -- "${flag%%=*}" "${flag#*=}" "$@"
		continue
		;;
	--from | --sha256)
		[ -n "${2-}" ] || fail "$1 needs a value; see install.sh --help"
		if [ "$1" = --from ]; then from=$2; else sum=$2; fi
		shift
		;;
	--uninstall) removes=true ;;
	--force) force=true ;;
	-h | --help) usage && exit ;;
	*) fail "unknown argument $1; see install.sh --help" ;;
	esac
	shift
done
if $removes; then
	[ -z "$from$sum" ]
else
	! $force && { [ -z "$sum" ] || [ "$from" != "${from%.tar.gz}" ]; }
fi || fail "these arguments do not go together; see install.sh --help"

system=$(uname -s)
[ "$system" = Linux ] || [ "$system" = Darwin ] || fail "cordon runs only on Linux and macOS"

prefix=${PREFIX:-$HOME/.local}
case $prefix in
\~ | \~/*) prefix=$HOME${prefix#\~} ;;
/*) ;;
*) prefix=$PWD/$prefix ;;
esac
prefix=${prefix%/}
bin=$prefix/bin
manual=$prefix/share/man/man1/cordon.1
for_bash=$prefix/share/bash-completion/completions/cordon
for_zsh=$prefix/share/zsh/site-functions/_cordon
for_fish=$prefix/share/fish/vendor_completions.d/cordon.fish

if $removes; then
	uninstall
	exit
fi

{ mkdir -p "$bin" && [ -w "$bin" ]; } 2> /dev/null || fail "cannot write to $bin; choose another place with PREFIX=DIR"
work=$(mktemp -d "$bin/.cordon.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
case $from in
'') build "$(dirname -- "$0")" "this script is in no checkout of cordon; name one, or an archive, with --from" ;;
*.tar.gz) unpack "$from" ;;
*) clone "$from" ;;
esac
put_in_place
examine
