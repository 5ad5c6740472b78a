#!/usr/bin/env bash
# Combine several data directories into one.
#
# Usage: utils/combine_data.sh OUT DIR...
set -euo pipefail
. "$(dirname "$0")/environment.sh"

. "$root/utils/parse_options.sh"
check_arguments "OUT DIR..." "$@"

exec pysnid data combine --out="$1" -- "${@:2}"
