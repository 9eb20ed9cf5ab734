#!/bin/bash
# Installs what the tests need from the system's packages.
set -euo pipefail

missing=()
for package in podman uidmap catatonit slirp4netns fuse-overlayfs iproute2 mmdebstrap \
    debian-archive-keyring bubblewrap xvfb xclip openssh-server openssh-client openssl zsh fish \
    shellcheck git gh gpg gpg-agent curl lsof procps tmux python3-venv build-essential \
    screen ntfs-3g exfat-fuse exfatprogs; do
    dpkg-query --show --showformat '${db:Status-Status}' $package 2>/dev/null |
        grep -qx installed || missing+=("$package")
done
# Docker's own packages bring these three too, and Debian's would displace them.
command -v runc >/dev/null || missing+=(runc)
command -v docker-compose >/dev/null || docker compose version >/dev/null 2>&1 ||
    missing+=(docker-compose)
command -v dockerd >/dev/null || missing+=(docker.io)
command -v npm >/dev/null || missing+=(nodejs npm)
[ ${#missing[@]} != 0 ] || exit 0

apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-remove "${missing[@]}" >/dev/null
