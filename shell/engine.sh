# shellcheck shell=sh disable=SC2154
# The part of `install.sh --launch` that gets an engine to run containers. It changes something
# only after a trial has failed without it, says what, and replaces no file or setting.

default_base=docker.io/library/debian:trixie-slim

# Sets a value for all profiles, unless the user has chosen one.
suggest_setting() {
    if "$clause" config show | grep -q "^$1 .* default\$"; then
        "$clause" config set --global "$1" "$2" 2>/dev/null
        say "Set $1 = $2 in $("$clause" config path --global): $3."
    else
        say "Kept your $1 = $("$clause" config get "$1")."
    fi
}

# usage: create_file PATH REASON LINE...
create_file() {
    path=$1 reason=$2
    shift 2
    [ ! -e "$path" ] || return 1
    mkdir -p "${path%/*}" && printf '%s\n' "# From clause's installer: $reason." "$@" >"$path" &&
        say "Wrote $path: $reason."
}

has_hybrid_cgroups() { [ -d /sys/fs/cgroup/unified ]; }

choose_engine() {
    engine=$(tr -d '[:space:]' 2>/dev/null <"${CLAUSE_HOME:-$HOME/.clause}/runtime" || true)
    case $engine in podman | docker) have "$engine" && return ;; esac
    engine=podman
    have podman && return
    if docker info >/dev/null 2>&1; then
        engine=docker
        return
    fi
    set -- crun
    # Docker's own packages bring a runc, and Debian's would displace them.
    if has_hybrid_cgroups; then if have runc; then set --; else set -- runc; fi; fi
    set -- podman "$@" uidmap catatonit slirp4netns fuse-overlayfs iptables ca-certificates
    [ ! -d /run/systemd/system ] || set -- "$@" dbus-user-session
    if have docker; then reason="Docker does not answer"; else reason="there is no engine"; fi
    install_packages "$reason" "$@"
    # Podman 5 connects rootless containers with pasta. The yes to Podman covers it, since the
    # user may have walked away.
    case $(podman --version) in
        *' '[34].*) ;;
        *) have pasta || { say "Installing passt, for Podman's networks." && run_apt passt; } ;;
    esac
}

# In a throwaway store, because the first use of the real one fixes its driver.
trial_driver() {
    podman --root "$work/store" --runroot "$work/run" --tmpdir "$work/tmp" "$@" \
        info --format '{{.Store.GraphDriverName}}' 2>/dev/null || true
    rm -rf "$work/store" "$work/run" 2>/dev/null || true
}

prepare_rootless_podman() {
    have newuidmap || install_packages "rootless Podman needs it" uidmap
    # Limits need the user's bus, which after its install would not start until the next login.
    if [ ! -e "${XDG_RUNTIME_DIR:-}/bus" ] && systemctl --user start dbus.socket 2>/dev/null; then
        say "Started your session bus, which Podman needs for limits."
    fi
    [ ! -e "${XDG_DATA_HOME:-$HOME/.local/share}/containers/storage" ] || return 0
    if [ "$(trial_driver)" = vfs ] && [ "$(trial_driver --storage-driver overlay)" = overlay ]; then
        create_file "$podman_config/storage.conf" "Podman would use vfs, which copies every layer" \
            '[storage]' 'driver = "overlay"' || true
    fi
}

get_base_image() {
    base=$("$clause" config get build.args.BASE_IMAGE)
    : "${base:=$default_base}"
    "$engine" image inspect "$base" >/dev/null 2>&1 && return
    say "Pulling $base."
    "$engine" pull --quiet "$base" >"$work/pull.log" 2>&1 && return
    cause=$(tail -n 1 "$work/pull.log")
    [ "$base" = "$default_base" ] || fail "cannot pull $base: $cause" "check build.args.BASE_IMAGE"
    say "No registry gave it ($cause)."
    say "Making it from Debian's packages instead. \`clause update\` fetches the real one later."
    { have mmdebstrap && [ -e /usr/share/keyrings/debian-archive-keyring.gpg ]; } ||
        install_packages "they make the base image" mmdebstrap debian-archive-keyring uidmap
    suite=${base##*:}
    mmdebstrap --variant=apt --include=ca-certificates --format=tar "${suite%-slim}" - \
        </dev/null >"$work/base.tar" 2>"$work/base.log" ||
        fail "mmdebstrap failed: $(tail -n 15 "$work/base.log")" \
            "behind a company proxy, set http_proxy and https_proxy"
    "$engine" import "$work/base.tar" "$base" >"$work/import.log" 2>&1 ||
        fail "cannot import the base image: $(tail -n 5 "$work/import.log")" \
            "rootless Podman needs a range for you in /etc/subuid and /etc/subgid"
}

trial_run() { "$engine" run --rm "$@" </dev/null >"$work/run.log" 2>&1; }

# Fails if the last trial's error is not one that it knows, or has been met before.
mend_podman() {
    folder=$podman_config/containers.conf.d
    if grep -qi 'hybrid mode' "$work/run.log"; then
        [ -x /usr/sbin/runc ] || have runc || install_packages "crun refuses hybrid cgroups" runc
        create_file "$folder/clause-runtime.conf" "crun refuses hybrid cgroups" \
            '[engine]' 'runtime = "runc"'
    elif grep -qi rlimit "$work/run.log"; then
        open_files=$(awk '/^Max open files/ { print $5 }' /proc/self/limits)
        # Podman lowers its own limit to pid_max, and may not raise it again.
        processes=$(awk 'NR == 1 { least = $1 } /^Max processes/ && $4 + 0 && $4 < least { least = $4 }
            END { print least }' /proc/sys/kernel/pid_max /proc/self/limits)
        limits="\"nofile=$open_files:$open_files\", \"nproc=$processes:$processes\""
        create_file "$folder/clause-limits.conf" "Podman asks for more than this machine's limits" \
            '[containers]' "default_ulimits = [$limits]"
    else
        return 1
    fi
}

# Whether the image's own package sources answer. Their large indexes are not fetched.
reaches_packages() {
    trial_run "$@" "$base" timeout 20 apt-get update -o APT::Update::Error-Mode=any \
        -o Acquire::Retries=0 -o Acquire::IndexTargets::deb::Packages::DefaultEnabled=false
}

# Only builds need the engine's network, since a session's connections are dialled by clause.
choose_network() {
    if trial_run "$base" true; then
        if reaches_packages || ! reaches_packages --network host; then return; fi
    fi
    reason="$engine's own network does not work here"
    if [ -e /dev/net/tun ] && [ ! -w /dev/net/tun ]; then
        reason="$reason (you may not open /dev/net/tun)"
    fi
    suggest_setting build.network host "$reason"
}

trust_local_certificates() {
    set -- /usr/local/share/ca-certificates/*.crt
    [ -r "$1" ] && [ -z "${NODE_EXTRA_CA_CERTS:-}" ] || return 0
    suggest_setting build.ca_certs "$(IFS=, && printf %s "$*")" "this machine trusts them"
}

prepare_engine() {
    podman_config=${XDG_CONFIG_HOME:-$HOME/.config}/containers
    if is_root; then podman_config=/etc/containers; fi
    choose_engine
    say "Using $("$engine" --version)."
    if [ "$engine-$(uname)" = podman-Linux ]; then
        is_root || prepare_rootless_podman
        [ -e /usr/libexec/podman/catatonit ] || have catatonit ||
            install_packages "Podman needs an init program" catatonit
    fi
    "$engine" info >"$work/info.log" 2>&1 ||
        fail "$engine does not work: $(tail -n 5 "$work/info.log")" \
            "start it; on macOS run: podman machine init --now"
    get_base_image
    until trial_run --network none "$base" true; do
        { [ "$engine" = podman ] && mend_podman; } ||
            fail "$engine cannot start a container: $(tail -n 5 "$work/run.log")" \
                "run this again once this works: $engine run --rm --network none $base true"
    done
    choose_network
    trust_local_certificates
}
