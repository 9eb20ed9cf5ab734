# shellcheck shell=bash disable=SC2034
# Names that the rig's scripts and tests/suite/harness share.
rig=${CLAUSE_TEST_RIG:-/var/tmp/clause-tests}
namespace=clause-tests
user=clause-tests
base_image=docker.io/library/debian:trixie-slim
claude_version=2.1.358
tests=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Runs a command as the unprivileged test user, with nothing from the caller's environment.
as_user() {
    setpriv --reuid $user --regid $user --clear-groups env -i --chdir "$rig" \
        PATH=/usr/bin:/usr/sbin:/bin:/sbin HOME="$rig/home" XDG_RUNTIME_DIR="$rig/run" \
        DOCKER_HOST="unix://$rig/docker.sock" CONTAINERS_CONF="$rig/containers.conf" \
        CONTAINERS_STORAGE_CONF="$rig/storage.conf" "$@"
}

# Package managers need the caller's proxy and certificate settings.
as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo --preserve-env "$@"; fi
}
