#!/bin/sh
# Takes the profile away with the binary, but not for an upgrade. dpkg says "remove", and rpm 0.
set -eu
profile=/etc/apparmor.d/cordon
case $1 in
remove | 0) ;;
*) exit 0 ;;
esac
[ -e "$profile" ] || exit 0
apparmor_parser -R "$profile" 2> /dev/null || true # it may not be loaded
rm -f "$profile"
