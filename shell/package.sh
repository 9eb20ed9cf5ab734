#!/bin/sh
# Makes one platform's part of a release, which `install.sh --release FOLDER` takes.
# usage: package.sh BINARY PLATFORM FOLDER [GUEST...]
#   PLATFORM is {linux,macos}-{x86_64,aarch64}, and a GUEST is a file named clause-guest-ARCH
set -eu
[ $# -ge 3 ] || { echo "usage: package.sh BINARY PLATFORM FOLDER [GUEST...]" >&2 && exit 1; }

checkout=$(dirname "$0")/..
archive=clause-$2.tar.gz
folder=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

install -m 755 "$1" "$work/clause"
ln -s clause "$work/clause-claude"
cp -R "$checkout/LICENSE" "$checkout/shell" "$work"
mkdir -p "$work/guests" "$folder"
shift 3
for guest; do
    install -m 755 "$guest" "$work/guests/${guest##*/}-$("$work/clause" internal/guest-hash)"
done
install -m 755 "$checkout/shell/install.sh" "$folder"
cd "$folder"
tar -czf "$archive" -C "$work" clause guests LICENSE shell
if command -v sha256sum >/dev/null; then set -- sha256sum; else set -- shasum -a 256; fi
"$@" "$archive" >"$archive.sha256"
