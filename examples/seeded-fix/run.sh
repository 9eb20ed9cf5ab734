#!/bin/sh
# Has Claude fix a bug in a copy of seed/, and keeps the result.
#
# usage: run.sh [OUT_DIR]
#   EXAMPLE_IMAGE   an image with Node and npm
#   EXAMPLE_MODEL   the model
set -eu
here=$(cd "$(dirname "$0")" && pwd)
out=${1:-$(mktemp -d)}

if clause status --json | grep -q '"not reached"'; then
    echo "SKIP: no engine answers; \`clause doctor\` says why"
    exit 0
fi

status=0
clause cowork "A test fails. Find the cause and fix it." \
    --seed "$here/seed" --out "$out" --check "node --test" \
    --image "${EXAMPLE_IMAGE:-docker.io/library/node:22}" --model "${EXAMPLE_MODEL:-haiku}" \
    --no-plan --no-verify --retries 1 --max-budget 1 --timeout 15m --no-stdin || status=$?

case $status in
0)
    diff -ru "$here/seed" "$out" || true
    echo PASS
    ;;
2) echo "SKIP: no working credential; export ANTHROPIC_API_KEY or run \`clause login\`" ;;
*)
    echo FAIL
    exit "$status"
    ;;
esac
