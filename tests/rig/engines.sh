#!/bin/bash
# Starts and stops the tests' own Docker daemon and rootless Podman.
#   online   Docker has the host's network and no bridge: for building the test images
#   sealed   Docker and its bridge are in a network namespace that nothing can leave
#   stop
#   check    succeeds only if the sealed engines are still running
set -euo pipefail
# shellcheck source=tests/rig/common.sh
. "$(dirname "$0")/common.sh"

stop_process() {
    [ -s "$1" ] || return 0
    local pid
    pid=$(cat "$1")
    # The file may be older than a reboot.
    if grep -qs "$2" "/proc/$pid/comm"; then
        kill "$pid"
        timeout 30 tail --pid "$pid" -s 0.1 -f /dev/null || true
    fi
    rm -f "$1"
}

start_docker() {
    "$@" --data-root "$rig/docker" --exec-root "$rig/docker-exec" --pidfile "$rig/docker.pid" \
        --config-file "$rig/daemon.json" --host "unix://$rig/docker.sock" --group $user \
        --containerd-namespace $namespace --iptables=false --ip-forward=false \
        </dev/null >"$rig/docker.log" 2>&1 &
    for _ in $(seq 300); do
        as_user docker version >/dev/null 2>&1 && return
        sleep 0.1
    done
    tail "$rig/docker.log" >&2
    exit 1
}

if [ "$1" = check ]; then
    # The marker and the namespace outlive a daemon that was killed, so Docker itself is asked.
    [ -e "$rig/sealed" ] && [ -e "/run/netns/$namespace" ] && as_user timeout 30 docker version >/dev/null 2>&1
    exit
fi

rm -f "$rig/sealed"
stop_process "$rig/docker.pid" dockerd
stop_process "$rig/run/libpod/tmp/pause.pid" 'catatonit\|podman'
ip netns delete $namespace 2>/dev/null || true
[ "$1" != stop ] || exit 0

# Not uid 1000, which the images were built for.
id $user >/dev/null 2>&1 || useradd --no-create-home --home-dir "$rig/home" -K UID_MIN=1500 $user
install -d -m 755 "$rig"
install -d -m 700 -o $user -g $user "$rig"/{home,run,podman}
rm -rf "${rig:?}"/{bin,work}
install -d -m 755 "$rig"/{bin,work}
echo '{}' >"$rig/daemon.json"
printf '%s\n' '[storage]' 'driver = "overlay"' "graphroot = \"$rig/podman\"" \
    "rootless_storage_path = \"$rig/podman\"" "runroot = \"$rig/run/containers\"" >"$rig/storage.conf"
# crun refuses hybrid cgroups, and slirp4netns needs /dev/net/tun, which may be root's alone.
printf '%s\n' '[containers]' 'netns = "none"' '[engine]' 'runtime = "runc"' \
    'cgroup_manager = "cgroupfs"' 'events_logger = "none"' >"$rig/containers.conf"

if [ "$1" = online ]; then
    start_docker setsid dockerd --bridge none
else
    ip netns add $namespace
    ip -n $namespace link set lo up
    start_docker setsid nsenter --net=/run/netns/$namespace dockerd --bip 172.30.0.1/24
    touch "$rig/sealed"
fi
