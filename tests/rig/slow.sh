#!/bin/bash
# Installs what only the slow tests need. With a filter, only for the tests that it selects.
# usage: slow.sh [FILTER]
set -euo pipefail
# shellcheck source=tests/rig/common.sh
. "$(dirname "$0")/common.sh"

filter=${1:-}

# Whether the filter selects tests of this module of the suite, by its folder or by its name.
wanted() { [[ $1 == "$filter"* || $filter == *"${1##*::}"* ]]; }

# Stands in for the official Rust image: this machine's toolchain, and the guest's crates.
if wanted guest::separate_guest; then
    builder=docker.io/library/rust:1-slim
    if [ ! -s "$rig/builder.tar" ]; then
        extra=$(mktemp -d)
        sysroot=$(rustc --print sysroot)
        mkdir -p "$extra/rust" "$extra/.cargo"
        cp -a "$sysroot/bin" "$sysroot/lib" "$extra/rust"
        "$tests/../shell/guest.sh" "$extra/tmp/guest"
        cargo vendor --locked --manifest-path "$extra/tmp/guest/Cargo.toml" "$extra/vendor" 2>/dev/null |
            sed "s|$extra||" >"$extra/.cargo/config.toml"
        mmdebstrap --quiet --variant=essential --include=gcc,libc6-dev --format=tar trixie "$rig/builder.part"
        tar -rf "$rig/builder.part" -C "$extra" ./rust ./vendor ./.cargo
        mv "$rig/builder.part" "$rig/builder.tar"
        rm -r "$extra"
    fi
    for engine in docker podman; do
        as_user $engine image inspect $builder >/dev/null 2>&1 ||
            as_user $engine import --change "ENV PATH=/rust/bin:/usr/bin:/bin" \
                "$rig/builder.tar" $builder >/dev/null
    done
fi

if wanted image::devcontainer && [ ! -x "$rig/devcontainer/bin/devcontainer" ]; then
    npm install --silent --global --prefix "$rig/devcontainer" @devcontainers/cli@0.92.0
fi

# Claude Code's build for musl, and that library.
if wanted image::other_images && [ ! -e "$rig/musl/claude.tgz" ]; then
    install -d -m 755 "$rig/musl"
    (cd "$rig/musl" && apt-get download -qq musl && dpkg-deb --extract musl_*.deb files &&
        mv "$(npm pack --silent "@anthropic-ai/claude-code-linux-x64-musl@$claude_version")" claude.tgz)
fi

# The Agent SDKs and the ACP adapter, less the copies of Claude Code that npm would bring with them.
if wanted gateway::editors && [ ! -e "$rig/sdks/installed" ]; then
    npm install --silent --omit=optional --prefix "$rig/sdks" zod@4 \
        @anthropic-ai/claude-agent-sdk@0.3.358 @agentclientprotocol/claude-agent-acp@0.49
    /usr/bin/python3 -m venv "$rig/sdks/python"
    "$rig/sdks/python/bin/pip" install --quiet --disable-pip-version-check claude-agent-sdk==0.2.205
    touch "$rig/sdks/installed"
fi

if wanted session::real_projects || wanted gateway::network; then "$tests/rig/projects.sh"; fi
if wanted session::docker; then "$tests/rig/containers.sh" slow; fi
if wanted supervisor::tasks; then "$tests/rig/web.sh"; fi

# Java, this machine's cargo, and the glab of the image's Debian.
clients=$rig/secret-clients
if { wanted gateway::secrets || wanted gateway::network; } && [ ! -e "$clients/installed" ]; then
    rm -rf "$clients"
    install -d -m 755 "$clients/bin"
    command -v javac >/dev/null || apt-get install -y -qq --no-remove default-jdk-headless >/dev/null
    # Its settings are links into /etc. Others, as to its source, may lead nowhere.
    java=$(dirname "$(dirname "$(realpath "$(command -v javac)")")")
    (cd "$java" && find -L . -type f -exec install -D {} "$clients/java/{}" \;)
    sysroot=$(rustc --print sysroot)
    (cd "$sysroot" && cp -a --parents bin/{cargo,rustc} lib/*.so* "$clients")
    mmdebstrap --quiet --variant=extract --include=glab trixie "$clients/debian"
    mv "$clients/debian/usr/bin/glab" "$clients/bin"
    rm -rf "$clients/debian"
    touch "$clients/installed"
fi

# Servers and clients of the image's own Debian, so that the clients run in it from a mount.
if wanted gateway::network && [ ! -e "$rig/network-programs/installed" ]; then
    rm -rf "$rig/network-programs"
    mmdebstrap --quiet --variant=essential --dpkgopt=force-unsafe-io \
        --include=postgresql,chromium,python3-grpcio,git,openssh-server trixie "$rig/network-programs"
    touch "$rig/network-programs/installed"
fi
