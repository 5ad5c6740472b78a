#!/usr/bin/env bash
# Segment the singing by BIC with 41 penalties, and count the votes for each boundary.
#
# Usage: segment_dcap.sh [--nj N] [--cmd RUNNER] [--config FILE] DATA FEATURES SOUNDS OUT
set -euo pipefail
utils=$(dirname -- "$0")/../utils
nj='' cmd='' config=''
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
[ $# -eq 4 ] || option_error "expected DATA FEATURES SOUNDS OUT"

exec "$utils/run_step.sh" --nj "$nj" --cmd "$cmd" segment_dcap "$4" \
  data="$1" features="$2" answers="$3" config="$config"
