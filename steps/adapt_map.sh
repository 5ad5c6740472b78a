#!/usr/bin/env bash
# Adapt a model to sung clips by MAP. The model adapted to .../NAME is OUT/NAME.
#
# Usage: adapt_map.sh [--nj N] [--cmd RUNNER] FEATURES MODEL DATA... OUT
set -euo pipefail
utils=$(dirname -- "$0")/../utils
nj='' cmd=''
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
[ $# -ge 4 ] || option_error "expected FEATURES MODEL DATA... OUT"

sets=("${@:3:$#-3}")
exec "$utils/run_step.sh" --nj "$nj" --cmd "$cmd" adapt_map "${!#}" \
  features="$1" model="$2" "${sets[@]/#/data=}"
