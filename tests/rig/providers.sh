#!/bin/bash
# The other CLIs that `clause ask` can call.
#   host    installs them beside the rig's other tools
#   image   adds them to the default image, as that of a profile named `providers`
set -euo pipefail
# shellcheck source=tests/rig/common.sh
. "$(dirname "$0")/common.sh"

prefix=$rig/providers
if [ "$1" = host ]; then
    [ ! -e "$prefix/installed" ] || exit 0
    # Gemini CLI's scripts would compile parts that it does without.
    npm install --silent --global --ignore-scripts --prefix "$prefix" \
        @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5
    (cd "$prefix/lib/node_modules/opencode-ai" && node postinstall.mjs)
    chmod -R go-w "$prefix"
    touch "$prefix/installed"
else
    # Docker only: Podman would copy the whole image again for its user.
    container=$(as_user docker create clause)
    tar -C "$prefix" -c bin lib | as_user docker cp - "$container:/usr/local"
    as_user docker commit "$container" clause-providers >/dev/null
    as_user docker rm "$container" >/dev/null
fi
