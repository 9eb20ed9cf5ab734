#!/bin/bash
# Runs a test program as root in the tests' network namespace, with a cleared environment.
set -euo pipefail
# shellcheck source=tests/rig/common.sh
. "$(dirname "$0")/common.sh"

[ "$(id -u)" = 0 ] || exec sudo --preserve-env "$0" "$@"
# The real Claude Code would obey this machine's managed settings, so an empty folder covers them.
if [ -n "$(ls -A /etc/claude-code 2>/dev/null)" ]; then
    # shellcheck disable=SC2016
    exec unshare --mount --propagation slave \
        sh -ec 'mount -t tmpfs none /etc/claude-code; exec "$@"' sh "$0" "$@"
fi
exec nsenter --net="/run/netns/$namespace" env -i PATH="$rig/tools/bin:/usr/bin:/usr/sbin:/bin:/sbin" \
    HOME="$rig/nobody" CLAUSE_TEST_RIG="$rig" INSTA_WORKSPACE_ROOT="$tests/.." \
    INSTA_UPDATE="${INSTA_UPDATE:-no}" RUST_TEST_THREADS="${RUST_TEST_THREADS:-3}" \
    RUST_TEST_NOCAPTURE="${RUST_TEST_NOCAPTURE:-0}" CLAUSE_SOAK_ENGINE="${CLAUSE_SOAK_ENGINE:-docker}" \
    CLAUSE_SOAK_REQUESTS="${CLAUSE_SOAK_REQUESTS:-20}" CLAUSE_ALL_CLIENTS="${CLAUSE_ALL_CLIENTS:-0}" "$@"
