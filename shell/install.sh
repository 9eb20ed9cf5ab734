#!/bin/sh
# Installs or upgrades clause. With --release this file needs no other beside it.
set -eu

usage() {
    cat <<'USAGE'
usage: install.sh [OPTIONS] [--launch [-- CLAUSE_ARGS...]]

Installs or upgrades clause, its man pages and its completions.

  --launch                  then set up an engine, build the image and open Claude
  --release URL_OR_FOLDER   take a release binary instead of building this checkout
  --no-container            add Node and Claude Code if they are missing, and no engine
  --prefix DIR              install in DIR/bin and DIR/share
  -y, --yes                 install system packages without asking
USAGE
}

say() { printf '%s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null 2>&1; }
is_root() { [ "$(id -u)" = 0 ]; }

fail() {
    printf 'error: %s\n\nhint: %s\n' "$1" "$2" >&2
    exit 1
}

on_path() {
    case :$PATH: in *:"$1":* | *:"$1"/:*) return 0 ;; esac
    return 1
}

# usage: install_packages REASON PACKAGE...
install_packages() {
    reason=$1
    shift
    have apt-get || fail "$reason" "install what Debian calls $*, and run this again"
    is_root || have sudo || fail "$reason" "ask an administrator to run: apt-get install $*"
    if $yes; then
        say "Installing $* ($reason)."
    else
        [ -t 0 ] || fail "$reason" "pass -y to install $*"
        printf 'Install %s (%s)? [Y/n] ' "$*" "$reason" >&2
        read -r answer || answer=n
        case $answer in
            '' | [Yy] | [Yy][Ee][Ss]) say "Installing. That can take a minute or two." ;;
            *) say "Stopped." && exit 0 ;;
        esac
    fi
    run_apt "$@"
}

run_apt() {
    # One unreachable source need not stop the others.
    # shellcheck disable=SC2016
    set -- sh -c 'apt-get update -qq; DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-remove --no-install-recommends "$@"' sh "$@"
    is_root || set -- sudo "$@"
    "$@" </dev/null >"$work/apt.log" 2>&1 ||
        fail "apt-get failed: $(tail -n 15 "$work/apt.log")" "mend that, and run this again"
}

# An earlier install is replaced where it is. A new one goes where the shell will find it.
default_prefix() {
    earlier=$(command -v clause || true)
    if [ "${earlier%/bin/clause}" != "$earlier" ] && [ ! -L "$earlier" ] &&
        [ -w "${earlier%/clause}" ]; then
        printf '%s\n' "${earlier%/bin/clause}"
    elif is_root; then
        echo /usr/local
    elif ! on_path "$HOME/.local/bin" && on_path "$HOME/.cargo/bin"; then
        printf '%s\n' "$HOME/.cargo"
    else
        printf '%s\n' "$HOME/.local"
    fi
}

build_checkout() {
    files=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
    [ -f "$files/../Cargo.toml" ] ||
        fail "this script is not in a checkout of clause" "pass --release URL_OR_FOLDER"
    have cargo || fail "cargo is not on PATH" "install Rust, or pass --release URL_OR_FOLDER"
    have "${CC:-cc}" || install_packages "cargo needs a C compiler" gcc libc6-dev
    say "Building clause. The first time takes some minutes."
    PATH=$work/bin:$PATH cargo install --locked --path "$files/.." --root "$work" ||
        fail "cargo could not build clause" "if it asks for a newer Rust, run: rustup update"
    binary=$work/bin/clause
}

fetch() {
    case $release in
        http://* | https://*)
            have curl || install_packages "the download needs curl" curl ca-certificates
            curl --fail --silent --show-error --location --output "$work/$1" "${release%/}/$1"
            ;;
        *) cp -- "$release/$1" "$work/$1" ;;
    esac || fail "cannot get $1 from $release" "name the address or folder that holds that file"
}

unpack_release() {
    platform=$(uname -sm | tr 'A-Z ' 'a-z-' | sed 's/darwin/macos/; s/arm64/aarch64/')
    archive=clause-$platform.tar.gz
    fetch "$archive"
    fetch "$archive.sha256"
    actual=$(if have sha256sum; then sha256sum; else shasum -a 256; fi <"$work/$archive")
    grep -qi "${actual%% *}" "$work/$archive.sha256" ||
        fail "$archive does not match its checksum" "nothing was installed; get the release again"
    tar -xzf "$work/$archive" -C "$work"
    binary=$work/clause
    files=$work/shell
}

# By rename, so that a running clause keeps its file and a failure leaves the old one.
install_binary() {
    { mkdir -p "$prefix/bin" && install -m 755 "$binary" "$staged"; } ||
        fail "cannot write to $prefix/bin" "choose another place with --prefix DIR"
    version=$("$staged" --version) ||
        fail "the new clause does not run on this machine" "build it from a checkout instead"
    if [ -e "$clause" ]; then verb=Upgraded; else verb=Installed; fi
    mv -f "$staged" "$clause"
    rm -f "$prefix"/bin/clause-guest-*
    for guest in "$work"/guests/clause-guest-*; do
        [ ! -f "$guest" ] || install -m 644 "$guest" "$prefix/bin"
    done
    ln -sf clause "$clause-claude"
    say "$verb $clause ($version)."
    on_path "$prefix/bin" || say "Add $prefix/bin to your PATH."
    first=$(command -v clause || true)
    [ "${first:-$clause}" = "$clause" ] || say "Note that $first comes before it on your PATH."
}

install_manual() {
    case $prefix in
        "$HOME/.local" | "$HOME/.cargo") data=${XDG_DATA_HOME:-$HOME/.local/share} ;;
        *) data=$prefix/share ;;
    esac
    mkdir -p "$prefix/share/man/man1" "$data/bash-completion/completions" \
        "$data/zsh/site-functions" "$data/fish/vendor_completions.d"
    install -m 644 "$files"/man/*.1 "$prefix/share/man/man1"
    install -m 644 "$files/completions/clause.bash" "$data/bash-completion/completions/clause"
    install -m 644 "$files/completions/_clause" "$data/zsh/site-functions"
    install -m 644 "$files/completions/clause.fish" "$data/fish/vendor_completions.d"
    say "Man pages are in $prefix/share/man, and completions in $data."
}

install_claude() {
    PATH=$PATH:$prefix/bin
    set --
    have node || set -- nodejs
    have claude || have npm || set -- "$@" npm
    [ $# = 0 ] || install_packages "--no-container needs Node" "$@" ca-certificates
    node -e 'process.exit(parseInt(process.versions.node) < 18 ? 1 : 0)' ||
        fail "Node $(node --version) is too old" "install Node 18 or later, and run this again"
    have claude && return
    say "Installing Claude Code."
    npm install --global --prefix "$prefix" --cache "$work/npm" --loglevel error --no-fund \
        "@anthropic-ai/claude-code@${CLAUDE_CODE_VERSION:-latest}" </dev/null >&2 ||
        fail "npm could not install Claude Code" "behind a company proxy, set NODE_EXTRA_CA_CERTS"
}

main() {
    launch=false no_container=false yes=false release='' prefix=''
    while [ $# != 0 ]; do
        option=$1
        shift
        case $option in
            --release=* | --prefix=*) set -- "${option%%=*}" "${option#*=}" "$@" ;;
            --release | --prefix)
                [ -n "${1:-}" ] || fail "$option needs a value" "see install.sh --help"
                if [ "$option" = --release ]; then release=$1; else prefix=$1; fi
                shift
                ;;
            --launch) launch=true ;;
            --no-container) no_container=true ;;
            -y | --yes) yes=true ;;
            -h | --help) usage && exit ;;
            --) break ;;
            *) fail "unknown option '$option'" "see install.sh --help" ;;
        esac
    done
    $launch || [ $# = 0 ] || fail "arguments after -- are for a launch" "add --launch"

    : "${HOME:=/nonexistent}" "${prefix:=$(default_prefix)}"
    case $prefix in /*) prefix=${prefix%/} ;; *) prefix=$PWD/${prefix%/} ;; esac
    clause=$prefix/bin/clause
    staged=$prefix/bin/.clause.$$
    work=$(mktemp -d)
    trap 'rm -rf "$work" "$staged" 2>/dev/null' EXIT
    trap 'exit 130' HUP INT TERM

    if [ -n "$release" ]; then unpack_release; else build_checkout; fi
    install_binary
    install_manual
    if $no_container; then
        install_claude
        set -- --no-container "$@"
    elif $launch; then
        # shellcheck source=shell/engine.sh
        . "$files/engine.sh"
        prepare_engine
    fi
    $launch || exit 0
    if $yes; then set -- --yes "$@"; fi
    rm -rf "$work"
    exec "$clause" "$@"
}

main "$@"
