#!/bin/bash
# Fetches what needs no engine: a base image made of Debian's packages, so that no container
# registry is needed, and the programs that tests run on the host.
#
# usage: downloads.sh [clients | all-clients]
#   clients       only the two clients of the server that the suite runs
#   all-clients   those, and the others that tests/clients runs
set -euo pipefail
# shellcheck source=tests/rig/common.sh
. "$(dirname "$0")/common.sh"

# Each has a folder of its own, since their requirements conflict.
install_python() {
    local folder=$rig/tools/$1
    shift
    [ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ] || return 0
    /usr/bin/python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check "$@"
    echo "$*" >"$folder/installed"
}

install_node() {
    local folder=$rig/tools/$1
    shift
    [ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ] || return 0
    npm install --silent --ignore-scripts --prefix "$folder" "$@"
    echo "$*" >"$folder/installed"
}

install -d -m 755 "$rig" "$rig/tools/bin"
install_python python openai==3.76.1
install_node vercel-ai ai@7.1.5 @ai-sdk/openai@4.0.133 zod@4.6.7
if [ "${1:-}" = all-clients ]; then
    install_node openai-node openai@7.79.0
    install_python openai-agents openai-agents==0.28.0
    install_python langchain langchain==1.7.1 langchain-openai==1.8.11
    install_python pydantic-ai 'pydantic-ai-slim[openai]==2.82.0'
    install_python litellm litellm==1.114.2
fi
[ $# = 0 ] || exit 0

if [ ! -s "$rig/base.tar" ]; then
    # dpkg is set up as in Debian's slim image, which also makes builds quicker.
    mmdebstrap --quiet --variant=apt --include=ca-certificates,passwd --format=tar \
        --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/'{doc,info,locale,man}'/*' \
        --dpkgopt='path-include=/usr/share/man/man[1-9]' \
        trixie "$rig/base.part"
    mv "$rig/base.part" "$rig/base.tar"
fi

# Copied, because the caller's own may lie where the test user cannot read.
cp --remove-destination "$(command -v node)" "$rig/tools/bin/node"
[ -x "$rig/tools/bin/claude" ] ||
    npm install --silent --global --prefix "$rig/tools" "@anthropic-ai/claude-code@$claude_version"

# For an image with no C library. Unpacked, since installing it would replace another package.
if [ ! -x "$rig/tools/busybox" ]; then
    (cd "$rig" && apt-get download -qq busybox-static && dpkg-deb --extract busybox-static_*.deb busybox)
    find "$rig/busybox" -type f -path '*/bin/busybox' -exec mv {} "$rig/tools/" \;
    rm -r "$rig"/busybox*
fi
