#!/bin/sh
# A session container's main process. It prepares the container as root, then lives exactly as
# long as the launcher holds its stdin open.
#
# usage: lifeline.sh UID GID WORKDIR STANDBY_SECONDS RELAY_CONFIG [PATH INODE]...
# stdin:  the launcher's greeting line, then HTTP/2 if there is a relay
# stdout: "ready" or "ready relay", then HTTP/2 if there is a relay
# stderr: "clause: WORD DETAIL" lines that the launcher acts on
uid=$1 gid=$2 workdir=$3 standby=$4 relay=$5
shift 5
kit=/opt/clause home=/home/claude

fail() {
    echo "clause: $*" >&2
    exit 1
}

# An engine in a VM mounts an unshared folder as an empty one, and a running session can swap a
# mount's source for a link after the launcher has checked it.
while [ $# -gt 0 ]; do
    [ -e "$1" ] || [ -L "$1" ] || fail "missing $1"
    [ "$2" = - ] || [ "$(stat -c %i "$1")" = "$2" ] || fail "swapped $1"
    shift 2
done

has_account() {
    while IFS=: read -r name _ number _; do
        [ "$name:$number" = "claude:$uid" ] && return
    done </etc/passwd
    return 1
}

[ -d $home/.claude ] || { mkdir -p $home/.claude && chown "$uid:$gid" $home $home/.claude; }
if [ "$uid" != 0 ] && ! has_account; then
    # First in the file, so that it wins over another account with this uid.
    others=$(grep -v '^claude:' /etc/passwd)
    shell=/bin/bash
    [ -x $shell ] || shell=/bin/sh
    printf '%s\n' "claude:x:$uid:$gid::$home:$shell" "$others" >/etc/passwd || fail "account"
    grep -q "^[^:]*:[^:]*:$gid:" /etc/group || echo "host:x:$gid:" >>/etc/group
    # Changing a file's owner copies it out of the image, so big ones are left alone. Mounts are
    # the host's files, and are never touched.
    set -- $home -xdev "(" -false
    while read -r _ point _; do
        case $point in "$home"/*) set -- "$@" -o -path "$(printf %b "$point")" ;; esac
    done </proc/mounts
    find "$@" ")" -prune -o "(" -type d -o -size -128 ! -path '*/node_modules/*' ")" \
        -exec chown -h "$uid:$gid" {} +
fi

if [ "$workdir" != /workspace ] && { [ ! -e /workspace ] || rmdir /workspace 2>/dev/null; }; then
    ln -s "$workdir" /workspace
fi
if [ -e $kit/scratch ]; then
    mkdir -p /workspace && chown "$uid:$gid" /workspace
fi
[ ! -e $kit/xclip ] || ln -sf $kit/xclip /usr/local/bin/xclip
# sudo looks its own host name up, which with no network only this file can answer.
read -r hostname </proc/sys/kernel/hostname
echo "127.0.1.1 $hostname" 2>/dev/null >>/etc/hosts

# add FILE TARGET: append one of the kit's optional files, if the launcher packed it.
add() {
    [ -e "$kit/$1" ] || return 0
    [ -d "${2%/*}" ] || mkdir -p "${2%/*}"
    cat "$kit/$1" >>"$2"
}
add briefing.md /etc/claude-code/CLAUDE.md
add ca.crt /etc/ssl/certs/ca-certificates.crt
add ssh_config /etc/ssh/ssh_config
add sudoers /etc/sudoers.d/clause

end_session() {
    # Claude gets two seconds to save its conversation. An interactive shell ignores TERM.
    kill -TERM -1 2>/dev/null && kill -HUP -1 2>/dev/null && kill -CONT -1 2>/dev/null
    tries=0
    while [ $tries -lt 200 ] && kill -0 -1 2>/dev/null; do
        sleep 0.01
        tries=$((tries + 1))
    done
    kill -KILL -1 2>/dev/null
    echo "clause: ended" >&2
    exit 0
}
trap end_session TERM INT

# An unclaimed standby container ends by itself.
timer=
if [ "$standby" != 0 ]; then
    setsid sh -c "sleep $standby; kill -TERM $$" >/dev/null 2>&1 &
    timer=$!
fi

# The reader runs in the background so that this shell, process 1, reaps orphans and takes signals.
exec 3<&0
if [ "$relay" != - ] && command -v node >/dev/null; then
    unset NODE_OPTIONS NODE_EXTRA_CA_CERTS
    set -- node $kit/relay.js "$relay" "$uid" "$timer"
    if [ -z "$timer" ] && command -v perl >/dev/null; then
        set -- perl $kit/listen.pl "$uid" "$relay" "$@"
    fi
    "$@" <&3 &
else
    {
        read -r _ || exit
        [ -z "$timer" ] || kill -KILL "-$timer"
        echo ready
        exec cat >/dev/null
    } <&3 &
fi
wait $!
end_session
