#!/usr/bin/env bash
# Write several data directories as one.
#
# Usage: utils/combine_data.sh OUT DIR...
set -euo pipefail
. "$(dirname "$0")/environment.sh"

. "$root/utils/parse_options.sh"
[ $# -ge 2 ] || option_error "expected OUT DIR..."

exec pysnid data combine --out="$1" -- "${@:2}"
