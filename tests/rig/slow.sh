#!/bin/bash
# Installs what only the slow tests need. With a filter, only for the tests that it selects.
# usage: slow.sh [FILTER]
set -euo pipefail
# shellcheck source=tests/rig/common.sh
. "$(dirname "$0")/common.sh"

filter=${1:-}

# Whether the tests of this file of the suite will run.
wanted() { [[ -z $filter || $filter == "$1"* ]]; }
