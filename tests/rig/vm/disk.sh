#!/bin/bash
# Makes the virtual machine's disk, with Debian 13, its engines and a small image, and fetches qemu.
set -euo pipefail
# shellcheck source=tests/rig/common.sh
. "$(dirname "$0")/../common.sh"
vm=$rig/vm

[ ! -e "$vm/disk" ] || exit 0
rm -rf "$vm"
install -d -m 755 "$vm"

debian() {
    mmdebstrap --quiet --variant=apt --dpkgopt=force-unsafe-io \
        --dpkgopt='path-exclude=/usr/share/'{doc,info,locale}'/*' "$@"
}

# In a folder, since the system's package can conflict with a qemu-utils that is already there.
mmdebstrap --quiet --variant=extract --include=qemu-system-x86 trixie "$vm/qemu"

# The default image would take too long to import under emulation.
claude=$(as_user docker run --rm clause sh -c 'readlink -f /usr/local/bin/claude')
as_user docker run --rm clause cat "$claude" >"$vm/claude"
chmod 755 "$vm/claude"
debian --include=ca-certificates,curl,docker-cli,git --customize-hook="copy-in $vm/claude /usr/local/bin" \
    trixie "$vm/image.tar"

root=$vm/root
debian --include=linux-image-amd64,systemd-sysv,dbus-user-session,libpam-systemd,udev,kmod \
    --include=openssh-server,git,curl,procps,iproute2,iptables,nftables,uidmap,catatonit,runsc \
    --include=docker.io,docker-cli,rootlesskit,slirp4netns,podman,passt,crun,netavark \
    --include=apparmor,selinux-policy-default,policycoreutils,selinux-utils trixie "$root"
ssh-keygen -q -t ed25519 -N '' -C '' -f "$vm/key"
install -D -m 600 "$vm/key.pub" "$root/root/.ssh/authorized_keys"
mv "$vm/image.tar" "$root/image.tar"
# The image of a session's own Docker engine, and one for that to run.
as_user docker images --format '{{.Repository}}:{{.Tag}}' clause.docker | sed -n 1p >"$root/engine-name"
container=$(as_user docker create "$(cat "$root/engine-name")" true)
as_user docker export "$container" >"$root/engine.tar"
as_user docker rm "$container" >/dev/null
cp "$rig/containers/busybox.tar" "$root/"
printf '%s\n' '[Match]' 'Name=en*' '[Network]' 'Address=10.0.2.15/24' 'Gateway=10.0.2.2' \
    >"$root/etc/systemd/network/vm.network"
echo '127.0.0.1 localhost vm' >"$root/etc/hosts"
echo vm >"$root/etc/hostname"
echo 'nameserver 10.0.2.3' >"$root/etc/resolv.conf"
chroot "$root" useradd --uid "$(id -u $user)" --home-dir "$rig/home" --shell /bin/bash $user
chroot "$root" systemctl --quiet enable systemd-networkd
chroot "$root" systemctl --quiet disable docker.service docker.socket containerd
chroot "$root" setfiles -F /etc/selinux/default/contexts/files/file_contexts /
cp "$root"/boot/vmlinuz-* "$vm/kernel"
cp "$root"/boot/initrd.img-* "$vm/initrd"
mke2fs -q -t ext4 -d "$root" "$vm/disk.part" 16G
mv "$vm/disk.part" "$vm/disk"
rm -r "$root" "$vm/claude"
