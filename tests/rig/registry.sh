#!/bin/bash
# Fetches Fastify with a lock file, and every package that its install downloads, for the benchmark
# that serves them as a registry.
set -euo pipefail
# shellcheck source=tests/rig/common.sh
. "$(dirname "$0")/common.sh"

top=$rig/registry
[ ! -e "$top/complete" ] || exit 0
rm -rf "$top"
mkdir -p "$top"/{project,packages,scratch}
cd "$top/scratch"

npm install --silent --global --prefix "$top" pnpm@10.18.0
tar -xf "$(npm pack --silent fastify@5.6.0)" -C ../project --strip-components 1
rm -f ../project/.npmrc
"$top/bin/pnpm" install --silent --lockfile-only --dir ../project --store-dir "$PWD/store" --cache-dir "$PWD/cache"
registry=$(npm config get registry)
sed -n "/^packages:/,/^snapshots:/s/^  '\?\([A-Za-z0-9@][^']*\)'\?:$/\1/p" ../project/pnpm-lock.yaml |
    while read -r package; do
        name=${package%@*}
        file=$name/-/${name##*/}-${package##*@}.tgz
        printf 'url = "%s"\noutput = "../packages/%s"\n' "${registry%/}/$file" "$file"
    done | curl --no-progress-meter --fail --location --parallel --create-dirs --config -

cd "$top"
rm -r scratch
chmod -R a+rX .
touch complete
