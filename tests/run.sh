#!/usr/bin/env bash
# Install what the tests need into .venv, then run them on every core.
#
# Usage: tests/run.sh [pytest options] [paths from the repository's root]
set -euo pipefail

pysnid_extra='test'
# shellcheck source=utils/environment.sh
. "$(dirname -- "$0")/../utils/environment.sh"

if [ -d "${PYSNID_TEST_DATA:-}" ]; then PYSNID_TEST_DATA=$(cd -- "$PYSNID_TEST_DATA" && pwd); fi
[[ ${PYSNID_TEST_NETWORK:-/} == /* ]] || PYSNID_TEST_NETWORK=$PWD/$PYSNID_TEST_NETWORK
cd "$root"
exec "$pysnid_python" -m pytest --numprocesses auto --dist worksteal "$@"
