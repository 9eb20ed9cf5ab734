#!/bin/bash
# Runs in the virtual machine: starts one setup's engine, gives it the image, and lays out the
# folder that tests/suite/harness/rig.rs expects.
set -euo pipefail
# shellcheck source=tests/rig/common.sh
. "$(dirname "$0")/../common.sh"
setup=$1 folder=$rig/vm/$1 account=$user
[ "$setup" != podman-rootful ] || account=root
runtime_folder=/run/user/$(id -u $account)

# Enforced again once all is set up.
[ "$setup" != selinux ] || setenforce 0

install -d -m 755 "$rig" "$rig/vm"
install -d -o $user -g $user "$rig/home" "$rig/home/.ssh"
install -o $user -g $user -m 600 /root/.ssh/authorized_keys "$rig/home/.ssh/"
install -d -o $account -g $account "$folder" "$folder"/{home,bin,work}
loginctl enable-linger $account
systemctl start "user@$(id -u $account)"
ln -sfn "$runtime_folder" "$folder/run"
# Podman keeps Debian's defaults, but for a store that does not move with each test's home folder.
store=$rig/home/podman
[ $account != root ] || store=/var/lib/containers/storage
touch "$folder/containers.conf"
printf '%s\n' '[storage]' 'driver = "overlay"' "graphroot = \"$store\"" \
    "rootless_storage_path = \"$store\"" "runroot = \"$runtime_folder/containers\"" >"$folder/storage.conf"

as_account() {
    runuser -u $account -- env -C / XDG_RUNTIME_DIR="$runtime_folder" \
        DOCKER_HOST="unix://$folder/docker.sock" CONTAINERS_STORAGE_CONF="$folder/storage.conf" "$@"
}

engine=docker
case $setup in
docker | outside | runsc | runsc-host)
    usermod -aG docker $user
    mkdir -p /etc/docker
    # Debian's gVisor cannot take over the engine's network on this kernel. With "none" it has a stack
    # of its own, and with "host" it uses the container's namespace.
    echo '{"runtimes": {"runsc": {"path": "/usr/bin/runsc", "runtimeArgs": ["--network=none"]},
        "runsc-host": {"path": "/usr/bin/runsc", "runtimeArgs": ["--network=host"]}}}' >/etc/docker/daemon.json
    systemctl start docker
    ln -sfn /run/docker.sock "$folder/docker.sock"
    ;;
docker-rootless)
    as_account systemctl --user --quiet is-active dockerd ||
        as_account systemd-run --user --unit dockerd --property Delegate=yes \
            --setenv PATH=/usr/bin:/usr/sbin /usr/share/docker.io/contrib/dockerd-rootless.sh
    ln -sfn "$runtime_folder/docker.sock" "$folder/docker.sock"
    for _ in $(seq 120); do ! as_account docker version >/dev/null 2>&1 || break; sleep 1; done
    ;;
*) engine=podman ;;
esac
if [ "$setup" = outside ] && ! mountpoint -q "$folder/work"; then
    mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000 work "$folder/work"
fi

import() {
    ! as_account $engine image inspect "$2" >/dev/null 2>&1 || return 0
    as_account $engine import --change 'ENV PATH=/usr/local/bin:/usr/bin:/usr/sbin' "$1" "$2" >/dev/null 2>&1
    # Podman's first use of an image copies it for its user, which no test should wait for.
    [ $engine/$account != podman/$user ] ||
        as_account podman run --rm --userns keep-id:uid=1000,gid=1000 "$2" true
}
import /image.tar clause
import /engine.tar "$(cat /engine-name)"
install -D -m 644 /busybox.tar "$folder/containers/busybox.tar"
if [ "$setup" = docker ] && [[ $(docker info --format '{{.SecurityOptions}}') != *apparmor* ]]; then
    echo 'Docker has no AppArmor' >&2 && exit 1
fi
if [ "$setup" = selinux ]; then
    # The labels that these would have in a real home folder. Other setups' files have none.
    chcon system_u:object_r:home_root_t:s0 "$rig" "$rig/vm"
    chcon -Rh unconfined_u:object_r:user_home_t:s0 "$folder"
    chcon -Rh unconfined_u:object_r:container_ro_file_t:s0 "$store"
    chcon unconfined_u:object_r:user_home_dir_t:s0 "$rig/home"
    chcon -R unconfined_u:object_r:ssh_home_t:s0 "$rig/home/.ssh"
    restorecon -RF /etc /var/lib/systemd
    # Debian's policy does not even let a plain `podman run` print. Fedora's has the other three rules.
    printf '%s\n' '(allow container_t unconfined_t (fifo_file (getattr read write append ioctl)))' \
        '(allow container_t self (cap_userns (setpcap)))' \
        '(allow container_t kernel_t (system (module_request)))' \
        '(allow container_t self (packet_socket (map)))' >/tmp/containers.cil
    semodule -i /tmp/containers.cil
    setenforce 1
fi
as_account $engine --version
