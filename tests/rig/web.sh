#!/bin/bash
# Fetches the web project of tests/suite/supervisor/tasks/web.rs and of the README's picture: Vite's own React
# template, its packages, and the Node that it asks for. Both serve those from loopback.
set -euo pipefail
# shellcheck source=tests/rig/common.sh
. "$(dirname "$0")/common.sh"

top=$rig/web
node=$(node -p process.versions.node)
[ ! -e "$top/complete" ] || exit 0
rm -rf "$top"
mkdir -p "$top"/{project,mirror/npm,"mirror/node/v$node",scratch}
cd "$top/scratch"

tar -xf "$(npm pack --silent create-vite@7.1.3)" -C "$top/project" --strip-components 2 package/template-react
cd "$top/project"
mv _gitignore .gitignore
echo "$node" >.node-version
npm pkg delete devDependencies
npm install --silent --save-dev --omit-lockfile-registry-resolved --cache "$top/scratch/cache" vite@7.1.9 @vitejs/plugin-react@5.0.4
for package in $(npm ls --all --parseable --long | sed -n '2,$s/^[^:]*:\([^:]*\).*/\1/p' | sort -u); do
    folder=$top/mirror/npm/${package%@*}/-
    mkdir -p "$folder"
    packed=$(npm pack --silent --cache "$top/scratch/cache" --pack-destination "$top/scratch" "$package")
    mv "$top/scratch/$packed" "$folder/$(basename "${package%@*}")-${package##*@}.tgz"
done
rm -r node_modules
# Whoever serves the mirror puts its address in the place of MIRROR.
# shellcheck disable=SC2016
node -e 'const lock = require("./package-lock.json");
for (const [path, entry] of Object.entries(lock.packages).slice(1)) {
    const name = path.split("node_modules/").pop();
    entry.resolved = `MIRROR/npm/${name}/-/${name.split("/").pop()}-${entry.version}.tgz`;
}
fs.writeFileSync("package-lock.json", JSON.stringify(lock, null, 2))'

# This machine's Node, packed as its makers do, takes the place of one that mise would fetch.
cd "$top/scratch"
name=node-v$node-linux-$(node -p process.arch)
mkdir -p "$name/lib/node_modules/npm"
install -D "$(command -v node)" "$name/bin/node"
tar -xf "$(npm pack --silent npm@10.9.3)" -C "$name/lib/node_modules/npm" --strip-components 1
ln -s ../lib/node_modules/npm/bin/npm-cli.js "$name/bin/npm"
chmod +x "$name/bin/npm"
cd "$top/mirror/node/v$node"
tar -C "$top/scratch" -I 'gzip -1' -cf "$name.tar.gz" "$name"
sha256sum "$name.tar.gz" >SHASUMS256.txt
echo "[{ \"version\": \"v$node\", \"date\": \"2026-01-01\", \"files\": [\"${name#node-v"$node"-}\"] }]" >../index.json

cd "$top"
rm -r scratch
chmod -R a+rX .
touch complete
