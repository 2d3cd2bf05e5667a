#!/bin/sh
# Only AppArmor 4 restricts user namespaces, and an older one would fail on the profile at every boot.
set -eu
profile=/etc/apparmor.d/cordon
[ -e /etc/apparmor.d/abi/4.0 ] || exit 0
cp /usr/share/cordon/apparmor/cordon "$profile"
if [ ! -e /etc/apparmor.d/disable/cordon ] && aa-enabled --quiet 2> /dev/null; then
	apparmor_parser -r "$profile" || echo 'cordon: cannot load the AppArmor profile; cordon doctor says what that costs' >&2
fi
