#!/bin/bash
# Fetches what needs no engine: a base image made of Debian's packages, so that no container
# registry is needed, and the programs that tests run on the host.
set -euo pipefail
# shellcheck source=tests/rig/common.sh
. "$(dirname "$0")/common.sh"

install -d -m 755 "$rig" "$rig/tools/bin"
if [ ! -s "$rig/base.tar" ]; then
    mmdebstrap --quiet --variant=apt --include=ca-certificates --format=tar trixie "$rig/base.part"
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

# The official client, for the server's tests.
if ! "$rig/tools/python/bin/python" -c 'import openai' 2>/dev/null; then
    /usr/bin/python3 -m venv "$rig/tools/python"
    "$rig/tools/python/bin/pip" install --quiet --disable-pip-version-check openai
fi
