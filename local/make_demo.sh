#!/usr/bin/env bash
# Generate synthetic voices for the demo of a recipe.
#
# Usage: make_demo.sh identification|diarization OUT
set -euo pipefail
utils=$(dirname -- "$0")/../utils
nj='' cmd=''
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
[ $# -eq 2 ] || option_error "expected TASK OUT"

exec "$utils/run_step.sh" --nj "$nj" --cmd "$cmd" make_demo "$2" task="$1"
