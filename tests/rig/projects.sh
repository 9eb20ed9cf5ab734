#!/bin/bash
# Fetches the real projects of tests/suite/session/real_projects.rs, and all that their installs download.
# The test serves that from loopback, laid out as the registries have it.
set -euo pipefail
# shellcheck source=tests/rig/common.sh
. "$(dirname "$0")/common.sh"

top=$rig/projects
[ ! -e "$top/complete" ] || exit 0
rm -rf "$top"
mkdir -p "$top"/{bin,mirror/{wheels,npm,crates,index},python,node/packages,rust,scratch}
cd "$top/scratch"

# Click, as uv manages it.
/usr/bin/python3 -m venv tools
tools/bin/pip install --quiet --disable-pip-version-check uv
cp tools/bin/uv "$top/bin"
tools/bin/pip download --quiet --disable-pip-version-check --no-deps --no-binary click click==8.3.0
tar -xf click-*.tar.gz -C "$top/python" --strip-components 1
(cd "$top/python" && "$top/bin/uv" export --quiet --frozen --no-hashes --only-group tests --python /usr/bin/python3) >tests.txt
tools/bin/pip download --quiet --disable-pip-version-check --dest "$top/mirror/wheels" -r tests.txt 'flit_core<4'

# Two of Fastify's packages, which are published with their tests, as one pnpm workspace.
pnpm=10.18.0
npm install --silent --global --prefix "$top" pnpm@$pnpm
for package in json-schema-ref-resolver@3.0.0 @fastify/merge-json-schemas@0.2.1; do
    folder=$top/node/packages/$(basename "${package%@*}")
    mkdir "$folder"
    tar -xf "$(npm pack --silent $package)" -C "$folder" --strip-components 1
    (cd "$folder" && npm pkg delete devDependencies && npm pkg set scripts.test='node --test')
done
echo "{ \"private\": true, \"packageManager\": \"pnpm@$pnpm\" }" >"$top/node/package.json"
echo "packages: ['packages/*']" >"$top/node/pnpm-workspace.yaml"
"$top/bin/pnpm" install --silent --lockfile-only --dir "$top/node" --store-dir "$PWD/store" --cache-dir "$PWD/cache"
for package in pnpm@$pnpm $(sed -n '/^packages:/,/^snapshots:/s/^  \([a-z].*\):$/\1/p' "$top/node/pnpm-lock.yaml"); do
    mkdir -p "$top/mirror/npm/${package%@*}/-"
    npm pack --silent --pack-destination "$top/mirror/npm/${package%@*}/-" "$package" >/dev/null
done

# walkdir, and this machine's toolchain in the place of one that rustup would fetch.
sysroot=$(rustc --print sysroot)
export CARGO_HOME=$PWD/cargo PATH=$sysroot/bin:$PATH
cargo info --quiet walkdir@2.5.0 >/dev/null
tar -xf cargo/registry/cache/*/walkdir-2.5.0.crate -C "$top/rust" --strip-components 1
rm -f "$top/rust/Cargo.toml.orig"
cargo fetch --quiet --manifest-path "$top/rust/Cargo.toml"
cp cargo/registry/cache/*/*.crate "$top/mirror/crates"
(cd cargo/registry/index/*/.cache && find . -type f | while read -r file; do
    mkdir -p "$top/mirror/index/$(dirname "$file")"
    tr '\0' '\n' <"$file" | grep -a '^{' >"$top/mirror/index/$file"
done)
(cd "$sysroot" && tar -cf "$top/mirror/rust.tar" bin/{cargo,rustc} lib/*.so* lib/rustlib/*/{bin,lib})
tar -xf "$top/mirror/rust.tar" -C "$top"

cd "$top"
rm -r scratch
chmod -R a+rX .
touch complete
