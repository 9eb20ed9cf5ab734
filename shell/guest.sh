#!/bin/sh
# Lays out the guest's own crate, as clause does when it builds the guest through an engine.
# usage: guest.sh FOLDER
set -eu
[ $# = 1 ] || { echo "usage: guest.sh FOLDER" >&2 && exit 1; }

checkout=$(dirname "$0")/..
mkdir -p "$1/files"
cp "$checkout/src/files/three_way.rs" "$1/files"
cp -R "$checkout/src/guest" "$checkout/src/protocol" "$checkout/defaults/guest/." "$1"
mv "$1/manifest.toml" "$1/Cargo.toml"
mv "$1/manifest.lock" "$1/Cargo.lock"
