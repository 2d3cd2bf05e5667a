#!/bin/sh
# Builds cordon from this checkout and installs it in $PREFIX/bin.
set -eu

fail() {
	printf 'install.sh: %s\n' "$1" >&2
	exit 1
}

[ $# -eq 0 ] || fail "it takes no arguments; choose the place with PREFIX=DIR (default: ~/.local)"
[ "$(uname -s)" = Linux ] || fail "cordon runs only on Linux"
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
"$bin/cordon" --quiet true || fail "cordon is installed, but cannot confine a command on this machine"
echo 'next, in a project: cordon explain'
