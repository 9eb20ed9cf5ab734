#!/bin/sh
# Makes one platform's part of a release, which `install.sh --release FOLDER` takes.
# usage: package.sh BINARY PLATFORM FOLDER     PLATFORM is {linux,macos}-{x86_64,aarch64}
set -eu
[ $# = 3 ] || { echo "usage: package.sh BINARY PLATFORM FOLDER" >&2 && exit 1; }

checkout=$(dirname "$0")/..
archive=clause-$2.tar.gz
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

install -m 755 "$1" "$work/clause"
cp -R "$checkout/LICENSE" "$checkout/shell" "$work"
mkdir -p "$3"
install -m 755 "$checkout/shell/install.sh" "$3"
cd "$3"
tar -czf "$archive" -C "$work" clause LICENSE shell
if command -v sha256sum >/dev/null; then set -- sha256sum; else set -- shasum -a 256; fi
"$@" "$archive" >"$archive.sha256"
