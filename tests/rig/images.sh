#!/bin/bash
# Builds the default image on both engines with `clause -b`, from an empty home.
# usage: images.sh CLAUSE_BINARY
set -euo pipefail
# shellcheck source=tests/rig/common.sh
. "$(dirname "$0")/common.sh"

install -m 755 "$1" "$rig/clause"

build() {
    local home=$rig/home/$1
    rm -rf "$home"
    as_user mkdir "$home"
    clause() {
        as_user env HOME="$home" NODE_EXTRA_CA_CERTS="${NODE_EXTRA_CA_CERTS:-}" \
            https_proxy="${https_proxy:-}" http_proxy="${http_proxy:-}" "$rig/clause" "$@"
    }
    as_user "$1" image inspect $base_image >/dev/null 2>&1 ||
        as_user "$1" import "$rig/base.tar" $base_image >/dev/null
    clause --runtime-set "$1"
    clause config set build.network host
    clause config set build.args.CLAUDE_CODE_VERSION $claude_version
    clause -b
    # Without the label of its recipe, so that no test's settings make it stale.
    install -d -m 755 "$home/plain"
    echo 'FROM clause' | install -m 644 /dev/stdin "$home/plain/Dockerfile"
    as_user "$1" build -q -t clause --label clause.recipe= "$home/plain"
}

build docker &
build podman
wait $!
