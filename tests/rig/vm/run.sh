#!/bin/bash
# Boots the virtual machine in the tests' network namespace, and runs the tests on each setup.
# usage: run.sh CLAUSE_BINARY SUITE_BINARY SETUP...
set -euo pipefail
# shellcheck source=tests/rig/common.sh
. "$(dirname "$0")/../common.sh"
clause=$1 suite=$2 vm=$rig/vm qemu=$rig/vm/qemu/usr
shift 2
outside=$vm/outside
machine='' kernel_options=unset failed=()

ssh_as() {
    nsenter --net="/run/netns/$namespace" ssh -F /dev/null -i "$vm/key" -p 2213 -o BatchMode=yes \
        -o IdentitiesOnly=yes -o IdentityAgent=none -o StrictHostKeyChecking=no \
        -o UserKnownHostsFile=/dev/null -o LogLevel=error -l "$1" "${@:2}"
}

stop() {
    [ -n "$machine" ] || return 0
    kill "$machine" 2>/dev/null || true
    wait "$machine" || true
    machine=''
}
trap stop EXIT

boot() {
    [ "$1" != "$kernel_options" ] || return 0
    stop
    kernel_options=$1
    local libraries=$qemu/lib/x86_64-linux-gnu accelerator=tcg
    if [ -w /dev/kvm ] && grep -qw 'vmx\|svm' /proc/cpuinfo; then accelerator=kvm; fi
    # Each boot has a fresh disk, since SELinux's labels would break rootless Podman in a boot without it.
    nsenter --net="/run/netns/$namespace" "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" \
        "$qemu/bin/qemu-system-x86_64" -L "$qemu/share/qemu" -L "$qemu/share/seabios" \
        -accel $accelerator -cpu max -smp 2 -m 4G -nodefaults -display none -no-reboot \
        -serial "file:$vm/console.log" -kernel "$vm/kernel" -initrd "$vm/initrd" \
        -append "root=/dev/vda rw console=ttyS0 quiet mitigations=off $1" \
        -drive "file=$vm/disk,format=raw,if=virtio,cache=unsafe,snapshot=on" \
        -netdev user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:2213-:22 \
        -device virtio-net-pci,netdev=net,romfile= \
        -virtfs "local,path=$outside/work,mount_tag=work,security_model=passthrough" </dev/null &
    machine=$!
    until ssh_as root -o ConnectTimeout=20 127.0.0.1 true 2>/dev/null; do
        kill -0 $machine
        [ $((SECONDS - started)) -lt 900 ] || { tail "$vm/console.log" >&2 && exit 1; }
        sleep 2
    done
    # The suite looks for clause where it was built.
    tar -cP "$clause" "$suite" "$tests/rig" | ssh_as root 127.0.0.1 tar -xP --no-same-owner
    ssh_as root 127.0.0.1 "folder='$clause'; while folder=\${folder%/*}; [ -n \"\$folder\" ]; do chmod o+rx \"\$folder\"; done"
}

# With the engine's socket forwarded, as Docker Desktop and `podman machine` do.
run_outside() {
    rm -f "$outside/docker.sock"
    ssh_as root -o StreamLocalBindMask=0 -L "$outside/docker.sock:/run/docker.sock" 127.0.0.1 cat \
        < <(sleep 1; while [ -S "$outside/docker.sock" ] || [ $((SECONDS - started)) -lt 120 ]; do sleep 1; done) &
    until [ -S "$outside/docker.sock" ]; do sleep 1; done
    local code=0
    nsenter --net="/run/netns/$namespace" env -i PATH=/usr/bin:/bin CLAUSE_TEST_RIG="$outside" \
        CLAUSE_TEST_VM=1 "$suite" "$@" || code=$?
    rm "$outside/docker.sock"
    return $code
}

install -d -m 755 "$outside"/{bin,work}
install -d -o $user -g $user "$outside"/{home,run}
install -D -m 644 "$rig/containers/busybox.tar" "$outside/containers/busybox.tar"
for setup in "$@"; do
    started=$SECONDS account=$user engine=docker options=selinux=0 runtime='' level=''
    case $setup in
    podman) engine=podman ;;
    podman-rootful) engine=podman account=root ;;
    # In Debian's policy a container cannot use the pipes of a user who has categories.
    selinux) engine=podman options='security=selinux enforcing=1' level='runcon -l s0' ;;
    runsc | runsc-host) runtime=$setup ;;
    docker | docker-rootless | outside) ;;
    *) echo "tests/vm: no setup is named '$setup'" >&2 && exit 2 ;;
    esac
    boot "$options"
    echo "== $setup"
    ssh_as root 127.0.0.1 "CLAUSE_TEST_RIG='$rig' '$tests/rig/vm/engine.sh' $setup"
    arguments=(--include-ignored --test-threads 1 "engine::slow::${CLAUSE_VM_TEST:-}")
    arguments+=(--skip "::$([ $engine = docker ] && echo podman || echo docker)")
    started=$SECONDS
    if [ "$setup" = outside ]; then
        run_outside "${arguments[@]}" || failed+=("$setup")
    else
        ssh_as $account 127.0.0.1 \
            "$level env CLAUSE_TEST_VM=1 CLAUSE_TEST_RIG='$vm/$setup' CLAUSE_TEST_RUNTIME=$runtime" \
            "'$suite' ${arguments[*]}" ||
            failed+=("$setup")
    fi
done
[ ${#failed[@]} = 0 ] || { echo "failed on: ${failed[*]}" >&2 && exit 1; }
