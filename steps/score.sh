#!/usr/bin/env bash
# Score turns against the reference in DATA, and DCAP against the best single penalty.
#
# Usage: score.sh [--nj N] [--cmd RUNNER] [--config FILE] DATA FEATURES TURNS OUT
set -euo pipefail
utils=$(dirname -- "$0")/../utils
nj='' cmd='' config=''
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
[ $# -eq 4 ] || option_error "expected DATA FEATURES TURNS OUT"

exec "$utils/run_step.sh" --nj "$nj" --cmd "$cmd" score "$4" \
  data="$1" features="$2" answers="$3" config="$config"
