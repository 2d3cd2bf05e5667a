#!/bin/sh
# Makes the archives, the packages and their checksums in dist/, and publishes nothing.
# goreleaser is told about the commit, as it ignores git in a repository with no remote.
set -eu
cd "$(dirname -- "$0")/.."
umask 022

VERSION=$(git describe --tags --always --dirty)
COMMIT=$(git rev-parse HEAD)
COMMIT_DATE=$(git log -1 --format=%cI)
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
# A package's version starts with a number, and sorts after the tag that it follows.
case $VERSION in
v[0-9]*) PACKAGE_VERSION=$(echo "${VERSION#v}" | sed -E 's/-([0-9]+)-g/+\1.g/; s/(\+.*)-dirty$/\1.dirty/; s/-dirty$/+dirty/') ;;
*) PACKAGE_VERSION=0.0.0+$SOURCE_DATE_EPOCH.$(git rev-parse --short=7 HEAD) ;;
esac
export VERSION COMMIT COMMIT_DATE SOURCE_DATE_EPOCH PACKAGE_VERSION

mkdir -p bin/completions
for shell in bash zsh fish; do
	CGO_ENABLED=0 go run -trimpath -buildvcs=false ./cmd/cordon completion "$shell" > "bin/completions/cordon.$shell"
done
goreleaser release --snapshot --clean
cp install.sh dist/
