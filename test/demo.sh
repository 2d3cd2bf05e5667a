#!/bin/sh
# Shows one thing allowed and one refused, in a made-up home. Usage: demo.sh CORDON
set -eu
PATH=$(dirname -- "$1"):$PATH
HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
mkdir "$HOME/project" "$HOME/.aws"
echo 'aws_secret_access_key = dummy' > "$HOME/.aws/credentials"
cd "$HOME/project"
printf 'pear\napple\n' > fruit

show() {
	printf '$ %s\n' "$1"
	sh -c "$1" 2>&1
}

echo '# Work in the project is allowed.'
show 'cordon sort -o sorted fruit'
show 'cat sorted'

printf '\n# A secret that any program can read is out of reach under cordon.\n'
show 'cat ~/.aws/credentials'
if show 'cordon cat ~/.aws/credentials'; then
	echo 'the secret was not refused' >&2
	exit 1
fi
show 'cordon explain ~/.aws/credentials'
