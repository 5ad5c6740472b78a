#!/usr/bin/env bash
# Train a GMM for each person, by k-means and EM. The model of .../NAME is OUT/NAME.
#
# Usage: train_gmm.sh [--nj N] [--cmd RUNNER] FEATURES DATA... OUT
set -euo pipefail
utils=$(dirname -- "$0")/../utils
nj='' cmd=''
# shellcheck source=utils/parse_options.sh
. "$utils/parse_options.sh"
[ $# -ge 3 ] || option_error "expected FEATURES DATA... OUT"

sets=("${@:2:$#-2}")
exec "$utils/run_step.sh" --nj "$nj" --cmd "$cmd" train_gmm "${!#}" \
  features="$1" "${sets[@]/#/data=}"
