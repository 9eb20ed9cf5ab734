#!/bin/bash
# Builds the default image and the Docker engine's with `clause -b`, from an empty home, and gives
# them to both engines.
# usage: images.sh CLAUSE_BINARY
set -euo pipefail
# shellcheck source=tests/rig/common.sh
. "$(dirname "$0")/common.sh"

install -m 755 "$1" "$rig/clause"
home=$rig/home/builder
rm -rf "$home"
as_user mkdir "$home"

clause() {
    as_user env HOME="$home" NODE_EXTRA_CA_CERTS="${NODE_EXTRA_CA_CERTS:-}" \
        https_proxy="${https_proxy:-}" http_proxy="${http_proxy:-}" "$rig/clause" "$@"
}

as_user docker image inspect $base_image >/dev/null 2>&1 ||
    as_user docker import "$rig/base.tar" $base_image >/dev/null
clause --runtime-set docker
clause config set build.network host
clause config set build.args.CLAUDE_CODE_VERSION $claude_version
clause config set container.docker true
clause -b
# Without the label of its recipe, so that no test's settings make it stale.
echo 'FROM clause' | as_user docker build -q -t localhost/clause -t clause --label clause.recipe= -
engine_image=$(as_user docker images --format '{{.Repository}}:{{.Tag}}' clause.docker | sed -n 1p)
as_user docker tag "$engine_image" "localhost/$engine_image"

# Copying is quicker than a second build. tests/suite/image/builds.rs has Podman's own builds.
as_user docker save localhost/clause "localhost/$engine_image" $base_image | as_user podman load --quiet
# Docker saves it under its short name.
as_user podman tag "$(as_user docker image inspect --format '{{.Id}}' $base_image)" $base_image
# Podman's first use of an image copies it for its user, which no test should wait for.
for image in clause "$engine_image"; do
    as_user podman run --rm --userns keep-id:uid=1000,gid=1000 "$image" true
done
