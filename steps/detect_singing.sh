#!/usr/bin/env bash
# Find the singing, speech, instruments and silence.
#
# Usage: detect_singing.sh [--nj N] [--cmd RUNNER] [--config FILE] [--regions PATH]
#                          [--corrections PATH] [--tier NAME] DATA FEATURES OUT
set -euo pipefail
utils=$(dirname -- "$0")/../utils
nj='' cmd='' config='' regions='' corrections='' tier=''
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
[ $# -eq 3 ] || option_error "expected DATA FEATURES OUT"

exec "$utils/run_step.sh" --nj "$nj" --cmd "$cmd" detect_singing "$3" \
  data="$1" features="$2" config="$config" \
  regions="$regions" corrections="$corrections" tier="$tier"
