#!/bin/sh
# Runs a command on a session's terminal.
#
# usage: terminal.sh ROWS COLUMNS COMMAND...

# Older engines can size a terminal only after its command has started.
stty rows "$1" cols "$2"
shift 2

initial=${TERM%"${TERM#?}"}
[ -e "/usr/share/terminfo/$initial/$TERM" ] || [ -e "/lib/terminfo/$initial/$TERM" ] ||
    export TERM=xterm-256color

command -v "$1" >/dev/null || exec "$@"

# With job control this shell learns when the command stops itself on Ctrl-Z. It tells the
# launcher, which stops too, and which sends a line once the user's own shell has resumed it.
set -m
exec 3>&2 2>/dev/null
(exec "$@" 2>&3 3>&-)
status=$?
while [ $status -ge 147 ] && [ $status -le 150 ] && kill -0 %1; do
    printf '\033[?31337h'
    read -r _
    fg >/dev/null
    status=$?
done
exit $status
